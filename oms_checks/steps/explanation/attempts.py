"""A rule that cannot be tried on this data is passed over."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from shapely.errors import ShapelyError

from oms_checks.core.errors import LimitExceeded, OmsError
from oms_checks.steps.explanation.budget import OutOfBudget
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.replay.table import Unknowable


@contextmanager
def attempt(subject: Subject) -> Iterator[None]:
    refusals = subject.budget.refusals
    try:
        yield
    except (OutOfBudget, LimitExceeded):
        subject.ran_out = True
    except (OmsError, Unknowable, ShapelyError, pa.ArrowException):
        pass
    subject.ran_out |= subject.budget.refusals > refusals
