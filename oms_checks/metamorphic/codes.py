"""The ways in which a relation is broken."""

from oms_checks.core.findings import Code

ORDER = Code.failure("permutation_changed_output", "The order of rows changes an output.")
REPEATS = Code.failure("duplicates_changed_output", "Repeated rows change an output.")
MONOTONICITY = Code.failure("monotonicity_violated", "A longer distance loses features.")
ROUND_TRIP = Code.failure("crs_changed_output", "The source's CRS changes an output.")
ADDITIVITY = Code.failure("additivity_violated", "The parts do not add up to the whole.")
SCALE = Code.failure("scale_violated", "A measure does not scale with the geometry.")
BROKEN = (ORDER, REPEATS, MONOTONICITY, ROUND_TRIP, ADDITIVITY, SCALE)
