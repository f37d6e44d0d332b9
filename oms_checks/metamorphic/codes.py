"""The ways in which a relation is broken."""

from oms_checks.core.findings import Code
from oms_checks.core.status import Status

ORDER = Code("permutation_changed_output", Status.FAILED, "The order of rows changes an output.")
REPEATS = Code("duplicates_changed_output", Status.FAILED, "Repeated rows change an output.")
MONOTONICITY = Code("monotonicity_violated", Status.FAILED, "A longer distance loses features.")
ROUND_TRIP = Code("crs_changed_output", Status.FAILED, "The source's CRS changes an output.")
ADDITIVITY = Code("additivity_violated", Status.FAILED, "The parts do not add up to the whole.")
SCALE = Code("scale_violated", Status.FAILED, "A measure does not scale with the geometry.")
BROKEN = (ORDER, REPEATS, MONOTONICITY, ROUND_TRIP, ADDITIVITY, SCALE)
