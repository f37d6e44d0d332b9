"""Say what a rule that fits, or nearly fits, shows to be wrong with a column."""

import math

import numpy as np

from oms_checks.core.text import spelling
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.steps.assessment.describing import format_value
from oms_checks.steps.explanation import fitting, names, relations
from oms_checks.steps.explanation.fitting import Fit
from oms_checks.steps.explanation.markers import markers_in
from oms_checks.steps.explanation.rules.measures import true_size
from oms_checks.steps.explanation.rules.rule import Exceptions, Rule
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.explanation.tables import MOST_CLASSES, MOST_COLUMNS
from oms_checks.steps.units import unit_in, usual_units

_FEW = 0.1  # of the rows
_MATTERS = 0.02  # the least share by which a mistake must change a value
_DISTORTED = 0.05
_SLIVERS = 1e-4  # of the total; their size depends on how an edge is drawn between its ends
_CLEARLY = 0.25  # by which a measure must differ, where its projection is not known


def is_few(count: int, size: int) -> bool:
    return count <= max(_FEW * size, size >= 6)


def is_by_class(subject: Subject, rows: Rows, but: str = "") -> bool:
    """Whether these rows are just those of some classes, which a script may treat apart."""
    link, most = subject.origin, min(MOST_CLASSES, subject.size - 1)
    names = [x for x in subject.columns if x != but and 1 < subject.distinct(x) <= most]
    columns = [subject.numbers(name) for name in names[:MOST_COLUMNS]]
    if link:
        columns += [link.other.numbers(x, link.rows(subject.whole)) for x in link.other.classes]
    labels = (np.nan_to_num(column, nan=0.5) for column in columns)
    return any(np.isin(own, own[rows]).sum() == len(rows) for own in labels)


def _expected(subject: Subject, fit: Fit) -> Floats:
    return fit.rule.values(subject.whole).middle * fit.factor


def _suspect(
    subject: Subject, fit: Fit, code: str, message: str, fix: str, rows: Rows, right: Floats | None
) -> None:
    expected = _expected(subject, fit) if right is None else right
    verb = "and the rule gives" if right is None else "and would be"

    def say(row: int) -> str:
        if not fit.rule.is_text:
            ours = format_value(float(f"{expected[row]:.7g}"))
        elif fit.rule.copied:
            link, name = fit.rule.copied
            ours = format_value(link.other.cells(name, link.rows(subject.whole)[[row]])[0].as_py())
        else:
            ours = "another value"
        return f"{fit.column} is {subject.text_at(fit.column, row)}, {verb} {ours}"

    subject.suspect(code, fit.column, message, fix, rows, say)


def judge_exact(subject: Subject, fit: Fit) -> None:
    """The rule fits in every row, and may be the wrong one."""
    rule, name = fit.rule, fit.column
    stated = fitting.stated_factor(rule, name)
    if rule.dimension and stated and "degrees" not in rule.sentence:
        _judge_unit(subject, fit, stated)
    if rule.mistake and rule.mistake.applies(name) and _is_mistaken(subject, fit):
        return
    frame = rule.frame
    is_own_size = rule.dimension and not rule.nearest and rule.exceptions is Exceptions.ANY
    if frame and frame.is_earlier and is_own_size and subject.own and not names.is_original(name):
        _judge_earlier(subject, fit)


def _is_mistaken(subject: Subject, fit: Fit) -> bool:
    mistake, name = fit.rule.mistake, fit.column
    assert mistake
    delivered = subject.numbers(name)
    right, rows = _expected(subject, fit), np.flatnonzero(np.isfinite(delivered))
    if mistake.right:
        true, wrong = mistake.right(subject.whole).middle, fit.rule.values(subject.whole).middle
        right = true * _factor_meant(fit, delivered, true)
        is_distortion = mistake.code == "unit_contradicted"
        share = _DISTORTED if is_distortion else _MATTERS
        room = share * np.abs(right) + fitting.rounding_of(fit.rule, delivered)
        is_same = np.isclose(wrong, true, rtol=share, atol=0) | (np.abs(delivered - right) <= room)
        is_same |= (delivered == 0) & np.isnan(right)
        rows = np.flatnonzero(np.isfinite(delivered) & ~is_same)
        if is_distortion and np.nansum(right[rows]) < _SLIVERS * np.nansum(right):
            return False
    if not len(rows):
        return False
    message = f"{name} is {fit.rule.sentence}: {mistake.why}"
    if not mistake.right:
        subject.suspect(mistake.code, name, message, mistake.fix, rows)
        return True
    rows = rows[np.argsort(-np.nan_to_num(np.abs(delivered - right)[rows]), kind="stable")]
    message += f". That changes {subject.share(rows)}"
    _suspect(subject, fit, mistake.code, message, mistake.fix, rows, right)
    return True


def _factor_meant(fit: Fit, delivered: Floats, right: Floats) -> float:
    """That of the unit in its name, or else of the usual unit that is closest."""
    rule = fit.rule
    if not rule.dimension:
        return fit.factor
    ratio = float(np.nansum(np.abs(delivered)) / np.nansum(np.abs(right))) or 1
    closest = min(fitting.unit_factors(rule.dimension), key=lambda x: abs(math.log(x / ratio)))
    return fitting.stated_factor(rule, fit.column) or closest


def unit_of(rule: Rule, factor: float) -> str | None:
    units = zip(usual_units(abs(rule.dimension)), fitting.unit_factors(rule.dimension), strict=True)
    return next((unit.name for unit, own in units if math.isclose(own, factor, rel_tol=1e-3)), None)


def _judge_unit(subject: Subject, fit: Fit, stated: float) -> None:
    """An odd factor, such as 1.3 for detours, may be meant. That between two units is not."""
    ratio, unit = fit.factor / stated, unit_in(fit.column)
    assert unit
    lengths = fitting.unit_factors(1)
    slips = [(a / b) ** power for a in lengths for b in lengths for power in (1, 2) if a != b]
    slips += [10.0**power for power in range(-7, 8) if power]
    found = unit_of(fit.rule, fit.factor)
    is_slip = found or any(math.isclose(ratio, x, rel_tol=2e-3) for x in slips)
    if abs(ratio - 1) > _DISTORTED and is_slip:
        said = f"in {'a rate per ' if fit.rule.dimension < 0 else ''}{found}, " if found else ""
        message = (
            f"{fit.column} is {fit.rule.sentence}, {said}but its name says {unit.name}: "
            f"the values are {ratio:,.4g} times what they should be"
        )
        right = _expected(subject, fit) / ratio
        rows = np.flatnonzero(np.isfinite(right) & (right != 0))
        fix = "convert the values, or correct the name"
        _suspect(subject, fit, "unit_contradicted", message, fix, rows, right)


def _judge_earlier(subject: Subject, fit: Fit) -> None:
    """Only for a part of a shape. A centroid or a buffer may well carry the original's size."""
    own, earlier, dimension = subject.own, fit.rule.frame, fit.rule.dimension
    assert own and earlier
    is_measured_anew = any("of its shape," in f"{x.how}," for x in subject.covers.values())
    if own.geometry.dimension != earlier.geometry.dimension or is_measured_anew:
        return
    before, after = (true_size(x, dimension, subject.whole).middle for x in (earlier, own))
    rows = np.flatnonzero(after < before * (1 - _DISTORTED))
    if len(rows) and not (after > before * (1 + _DISTORTED)).any():
        message = (
            f"{fit.column} is {fit.rule.sentence}, and {len(rows):,} of {subject.size:,} shapes "
            "have been cut since"
        )
        fix = "measure after the clip or overlay, or name the column as the original's"
        _suspect(subject, fit, "measured_before_cutting", message, fix, rows, after * fit.factor)


def judge_near(subject: Subject, fit: Fit, *, has_overrides: bool) -> None:
    """Warn of the rows that break the rule, if they are worth it."""
    name, sentence, rows = fit.column, fit.rule.sentence, fit.differing
    if fit.is_shuffled:
        if subject.size < 3:  # of two rows, each has the other's value by a rule
            return
        message = (
            f"{name} has the values of {sentence}, but {len(rows):,} of {subject.size:,} "
            "are on other rows"
        )
        fix = "join the values by key: a sort or a changed index has parted them from their rows"
        _suspect(subject, fit, "values_on_other_rows", message, fix, rows, None)
        return
    if has_overrides or not is_few(len(rows), subject.size) or _may_be_meant(subject, fit):
        return
    if _is_only_an_approximation(subject, fit):
        return
    message = f"{name} is {sentence}, except in {subject.share(rows)}"
    fix = "look for a hand edit or a join that lost those rows; declare an override if it is meant"
    _suspect(subject, fit, "values_break_rule", message, fix, rows, None)


def _is_only_an_approximation(subject: Subject, fit: Fit) -> bool:
    """The other rows may miss by as much, and be excused by the rounding of their operands."""
    if not fit.rule.only_for:
        return False
    middle, low, high = (side * fit.factor for side in fit.rule.values(subject.whole))
    misses = np.abs(subject.numbers(fit.column) - middle)[fit.differing]
    return bool((misses < np.nanmedian(high - low) / 2).all())


def _is_beyond_a_limit(subject: Subject, rule: Rule, rows: Rows, others: Mask) -> bool:
    """Whether these rows have the least of one operand, as where a rate needs a least size."""
    operands = (subject.numbers(x) for x in rule.about.split() if x in subject.columns)
    return len(rows) > 1 and any(x[rows].max() < x[others].min() for x in operands)


def _may_be_meant(subject: Subject, fit: Fit) -> bool:
    """Whether a cap, a recoding, cleaning or a filter that we cannot see would explain the rows."""
    rule, rows = fit.rule, fit.differing
    delivered, expected = subject.numbers(fit.column), _expected(subject, fit)
    agrees: Mask = np.ones(subject.size, bool)
    agrees[rows] = False
    theirs, ours = delivered[rows], expected[rows]
    if rule.copied and names.is_summary(fit.column) and not names.is_summary(rule.copied[1]):
        return True  # of several rows, where there is more than one
    if np.isnan(ours).any() or is_by_class(subject, rows, but=fit.column):
        return True
    is_withheld = rule.only_for and np.isnan(theirs).all()
    if is_withheld and _is_beyond_a_limit(subject, rule, rows, agrees):
        return True
    if rule.is_text:
        return not (np.isin(ours, expected[agrees]).all() or np.isnan(theirs).all())
    low = np.nanmin(expected[agrees], initial=np.inf)
    high = np.nanmax(expected[agrees], initial=-np.inf)
    is_cleaned = (ours < low) | (ours > high) | np.isin(ours, markers_in(expected))
    is_one_value = len(np.unique(theirs)) <= 2 and not (np.abs(theirs) > np.abs(ours)).any()
    if (is_cleaned.all() and is_one_value) or np.isin(ours, markers_in(expected)).any():
        return True
    if (ours == 0).all() or (is_cleaned & (theirs >= low) & (theirs <= high)).all():
        return True
    if rule.leeway > 1e-3 and (np.abs(theirs - ours) < _CLEARLY * np.abs(ours)).any():
        return True
    if rule.exceptions is Exceptions.LOWER:
        return not (theirs < ours).all()
    return rule.exceptions is Exceptions.HIGHER and not (theirs > ours).all()


def judge_named_feature(subject: Subject, fit: Fit) -> None:
    """One column has the distance to the nearest feature, and another names a farther one."""
    nearest, frame = fit.rule.nearest, fit.rule.frame
    assert nearest and frame
    other = nearest.other
    names = [(key, name) for key in other.keys if (name := spelling(key, subject.open))]
    if not names:
        return
    key, name = names[0]
    own, theirs = frame.shapes(subject.whole, subject.plane), other.shapes_in(subject.plane)
    far = relations.distances_to(subject, own, theirs, other.rows_with(key, subject.cells(name)))
    near = relations.distances_to(subject, own, theirs, nearest.rows(subject.whole))

    def say(row: int) -> str:
        return f"that one is {far[row]:,.0f} m away, and the nearest {near[row]:,.0f} m"

    if len(rows := np.flatnonzero(far > 1.05 * near + 1)):
        message = f"{fit.column} is {fit.rule.sentence}, but {name} names a farther one in "
        message += subject.share(rows)
        fix = "take the id and the distance from the same match"
        subject.suspect("not_the_nearest", name, message, fix, rows, say)


def judge_constant(subject: Subject, name: str, count: Rule) -> None:
    """`count` is what the column's name says that it is."""
    delivered, counted = subject.numbers(name), count.values(subject.whole).middle
    if subject.size > 1 and np.ptp(delivered) == 0 and np.ptp(counted) > 0:
        message = (
            f"{name} is {subject.text_at(name, 0)} in every row, while {count.sentence} goes "
            f"from {counted.min():,.0f} to {counted.max():,.0f}"
        )
        fix = "check that each row gets its own count, and that both layers are in one CRS"
        rows = np.flatnonzero(delivered != counted)
        subject.suspect(
            "count_constant", name, message, fix, rows, lambda row: f"it has {counted[row]:,.0f}"
        )
