"""Uses of the checks that judge something other than one project: regression CI and benchmarks."""
