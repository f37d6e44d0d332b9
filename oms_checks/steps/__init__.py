"""Read a project's declared steps, run them ourselves, and compare the result with its outputs.

`operations` is the language, and `graph` holds a manifest's steps in it. Both read only the
manifest. `replay` runs the graph, `compare` sets its result beside an output, and `assessment`
turns the differences into faults and coverage.
"""
