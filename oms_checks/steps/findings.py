"""The ways in which a recomputation can disagree with an output.

Each is a warning. A step's meaning is our reading of free text, so a disagreement is something to
act on, but not proof; and agreement is only agreement.
"""

from typing import Any

from oms_checks.core.findings import Code, Outcome, Place, passed
from oms_checks.core.status import Status
from oms_checks.project.addresses import Address


def _warning(name: str, meaning: str) -> Code:
    return Code(name, Status.WARNING, meaning)


MEASURE = _warning("measure_disagrees", "An area or length is not that of the geometry.")
DISTANCE = _warning("distance_disagrees", "A distance is not that to the nearest target.")
BEYOND = _warning("distance_limit_exceeded", "A feature is farther away than the limit.")
WIDTH = _warning("buffer_width_disagrees", "The buffer has another width.")
FILTER = _warning("filter_violated", "A row does not meet the filter.")
VALUES = _warning("attribute_changed", "A value is not the source's, and no step changes it.")
SHAPES = _warning("geometry_changed", "A shape is not the source's, and no step changes it.")
INVENTED = _warning("key_not_in_source", "A row's key is not in the source.")
MISSING = _warning("features_missing", "Source features that meet every condition are absent.")
SURPLUS = _warning("features_unexpected", "Features that a condition excludes are present.")
MULTIPLIED = _warning("rows_multiplied", "A source row is in the output more than once.")
TOTAL = _warning("total_not_conserved", "A total was lost or gained.")
DOUBLED = _warning("double_counted", "Something counts in more than one zone.")
COUNT = _warning("count_disagrees", "A zone's count is not that of the points in it.")
UNMATCHED = _warning("join_mostly_unmatched", "A joined column is mostly null.")
MISJOINED = _warning("join_disagrees", "A row does not have the values of its match.")
NOTHING = Code("nothing_to_recompute", Status.NOT_TESTABLE, "No row has the values needed.")

EITHER = "correct the pipeline, or declare what it really does"


def disagrees(
    code: Code, address: Address, message: str, fix: str = EITHER, **data: Any
) -> Outcome:
    return code.found(message, fix=fix, where=[Place(address.path)], **data)


def agrees(message: str, **data: Any) -> Outcome:
    return passed(f"agrees with our recomputation: {message}", **data)


def nothing(address: Address, what: str) -> Outcome:
    return NOTHING.found(f"{address} has no {what}", fix=None, where=[Place(address.path)])
