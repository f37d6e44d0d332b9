"""Read one step of a manifest as typed operations, or say what stands in the way."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from oms_checks.core.errors import ExpressionRefused
from oms_checks.core.findings import Json
from oms_checks.core.text import listing
from oms_checks.manifest.processing import INPUT_SETTINGS, Step, is_input_name
from oms_checks.steps import naming, prose
from oms_checks.steps.operations.base import Group, Operation, snake, take
from oms_checks.steps.operations.columns import Calculate, Cast, FillNulls, Rename, Round, Select
from oms_checks.steps.operations.formulas import (
    CONDITION,
    condition_in,
    formulas_in,
    sort_keys_in,
    states_formulas,
    with_constants,
)
from oms_checks.steps.operations.geometry import Repair, Reproject
from oms_checks.steps.operations.layers import Custom, Dissolve, SelectByLocation, WithinDistance
from oms_checks.steps.operations.rows import (
    ApplyOverride,
    Deduplicate,
    Explode,
    Filter,
    Rank,
    Read,
    SelectByBox,
    Sort,
    TopN,
)
from oms_checks.steps.operations.tables import Matching
from oms_checks.steps.settings import (
    name_by_value,
    name_like,
    setting_names,
    setting_property,
    takes_distance,
    word_like,
)
from oms_checks.steps.units import Unit, unit_in

# Keys of a step that are for its readers, and are no settings.
_NOTES = (
    "description note notes comment comments rationale title label doc docs why purpose reason "
    "intent details explanation remarks assumption assumptions reference references engine tool "
    "library software script implementation integration saved_as"
)
NOTES = frozenset(_NOTES.split())
_FREE_CHOICES = ("origin", "ties", "keep", "closed", "method", "how")
_NESTED = ("params", "parameters", "options", "settings", "args", "with")
# Settings that any step may have. Each adds an operation after the step's own, in this order.
AFTERWARDS: dict[type[Operation], str] = {
    FillNulls: "fill fill_value fillna fill_na fill_null fill_nulls fill_missing fill_unmatched "
    "fill_empty missing_value missing_as nulls_as empty_value unmatched_value default_value "
    "default if_empty if_none when_empty",
    Round: "round round_to rounding decimals digits precision decimal_places round_decimals "
    "round_digits",
    Cast: "dtype dtypes types cast",
    Rename: "rename renames",
    Filter: "having",
    TopN: "limit top top_n",
    Select: "columns keep_columns keep_fields output_columns output_fields select fields keep drop "
    "drop_columns drop_fields",
    Reproject: "output_crs to_crs target_crs",
}


# And those that are true or false, whose operations come first.
SWITCHES: dict[type[Operation], str] = {
    Dissolve: "dissolve union merge_overlaps",
    Explode: "explode singlepart single_part split_multipart",
    Deduplicate: "distinct drop_duplicates deduplicate",
}

_GENERAL = {*" ".join([*AFTERWARDS.values(), *SWITCHES.values(), CONDITION]).split(), "sort_by"}


@dataclass(frozen=True)
class Reading:
    operations: tuple[Operation, ...] = ()  # one after the other; as far as they could be read
    kinds: tuple[type[Operation], ...] = ()  # what its name says, whatever its settings
    obstacle: str | None = None  # why we cannot follow it
    slips: dict[str, str] = field(default_factory=dict)  # a key of the step, and what was meant
    is_guess: bool = False  # then a disagreement is only a warning
    unknown: tuple[str, ...] = ()  # settings
    is_partial: bool = False  # the obstacle is only a formula, so the rest of the step can be run
    unsure: str | None = None  # a setting in prose: any usual reading is tried, and none counts
    unread: dict[str, str] = field(default_factory=dict)  # sentences that it tentatively leaves out


def read(
    step: Step,
    general_unit: Unit | None = None,
    has_raster: bool | None = None,
    *,
    is_tentative: bool = False,
) -> Reading:
    """`general_unit` is that of distances, where the project declares one for all its steps.

    `has_raster` says whether an input is a raster, where that is known.
    """
    settings, operation = with_constants(settings_of(step)), step.operation or ""
    inputs = 1 if is_one_for_each(step) else len(step.reads)
    nouns = [*step.reads, *step.writes]
    found = []
    parses = list(naming.parses(operation, nouns, has_raster=bool(has_raster)))
    fitting = [parse for parse in parses if _fits(parse, has_raster)]
    if parses and not (fitting or parses[0].is_guess):
        why = "does not work on a raster" if has_raster else "needs a raster, and it has none"
        return Reading(obstacle=f"{parses[0].meanings[0].kind.name} {why}")
    for parse in fitting:
        attempt = partial(_attempt, parse, step, inputs=inputs, general_unit=general_unit)
        found.append(attempt(dict(settings)))
        if is_tentative and (found[-1].obstacle or found[-1].unsure):
            found[-1] = _tentative(attempt, found[-1].kinds, dict(settings)) or found[-1]
        if not found[-1].obstacle:
            return found[-1]
    if meant := naming.near_miss(operation):
        obstacle = f"its operation, {operation}, is not one that we know (did you mean {meant}?)"
        return Reading(obstacle=obstacle, slips={"operation": meant})
    best = min(found, key=lambda x: _distance_from_step(x, inputs), default=None)
    if best is None or (best.is_guess and not best.operations):
        return Reading(obstacle=f"its operation, {operation}, is not one that we know")
    return best


def _distance_from_step(reading: Reading, inputs: int) -> tuple[bool, bool, bool, int]:
    fewest, most = taker_of(reading.kinds).inputs if reading.kinds else (1, 0)
    is_misfit = not fewest <= inputs <= most
    return reading.is_guess, is_misfit, not reading.operations, len(reading.unknown)


def _tentative(
    attempt: Callable[[Json], Reading], kinds: tuple[type[Operation], ...], settings: Json
) -> Reading | None:
    """A sentence under a key that we do not know is left out. Other unknown keys still stop us."""
    unread = prose.take_sentences(kinds, settings)
    unknown = attempt(dict(settings)).unknown
    unread |= {key: settings.pop(key) for key in unknown if prose.is_sentence(settings.get(key))}
    found = attempt(settings)
    is_usable = unread and (found.is_partial or not found.obstacle)
    return replace(found, unread=unread, unsure=None) if is_usable else None


def _fits(parse: naming.Parse, has_raster: bool | None) -> bool:
    for kind, _ in parse.meanings:
        if None not in (kind.reads_raster, has_raster) and kind.reads_raster != has_raster:
            return False
        has_raster = kind.gives_raster
    return True


def is_one_for_each(step: Step) -> bool:
    """Whether it does the same to each of its inputs, as in `reproject` of two layers."""
    return len(step.reads) == len(step.writes) > 1 and not step.target


def settings_of(step: Step) -> Json:
    extra = dict(step.model_extra or {})
    for name in _NESTED:
        if isinstance(extra.get(name), dict):
            extra = extra.pop(name) | extra
    own = {"crs": step.crs, "expression": step.expression, "output_field": step.output_field}
    named = {snake(key): value for key, value in (extra | own).items()}
    return {
        key: value
        for key, value in named.items()
        if value is not None
        and key not in NOTES
        and not key.endswith(("_note", "_notes", "_rationale"))
        and not (key in INPUT_SETTINGS and is_input_name(value))
    }


def _attempt(
    parse: naming.Parse, step: Step, settings: Json, inputs: int, general_unit: Unit | None
) -> Reading:
    kinds = tuple(meaning.kind for meaning in parse.meanings)
    taker = taker_of(kinds)
    if sum(kind.inputs[0] > 1 for kind in kinds) > 1:
        return Reading(obstacle="its name joins several operations of two inputs", is_guess=True)
    if not taker.inputs[0] <= inputs <= taker.inputs[1]:
        obstacle = f"{taker.name} takes {_count(*taker.inputs)}, and it has {inputs}"
        return Reading((), kinds, obstacle, is_guess=parse.is_guess)
    operations: list[Operation] = []
    unreadable, unsure = None, _without_prose(kinds, settings)
    try:
        for kind, preset in parse.meanings:
            operation, settings = _build(kind, preset | settings, general_unit)
            operations.append(operation)
            if kind.group in (Group.RASTERS, Group.NETWORKS):  # such as `demand: homes`
                settings = {
                    key: value for key, value in settings.items() if value not in step.reads
                }
            if kind is taker and not operation.fits(inputs):
                raise ValueError(f"{kind.name} with {inputs} inputs needs further settings")
        before = [] if kinds[0].reads_raster else _before(step, kinds, settings)
        operations = _with_kept_names_matched([*before, *operations, *_after(kinds, settings)])
        for operation in operations:
            try:
                operation.check()
            except ExpressionRefused as error:
                unreadable = str(error)
    except ValidationError as error:
        obstacle, slips = _invalid(error), _slips(kinds, settings)
        return Reading((), kinds, obstacle, slips, parse.is_guess, tuple(settings))
    except (ExpressionRefused, ValueError, TypeError, AttributeError) as error:
        is_worded = isinstance(error, ExpressionRefused | ValueError)
        obstacle = str(error) if is_worded else "a setting has a form that we do not know"
        return Reading(tuple(operations), kinds, obstacle, _slips(kinds, settings), parse.is_guess)
    if not settings:
        is_partial = bool(unreadable) and not parse.is_guess
        found = Reading(tuple(operations), kinds, unreadable, is_guess=parse.is_guess)
        return replace(found, is_partial=is_partial, unsure=unsure)
    slips = _slips(kinds, settings)
    named = (f"{key} (did you mean {slips[key]}?)" if key in slips else key for key in settings)
    obstacle = f"{kinds[0].name} has no setting {listing(named)}"
    return Reading(tuple(operations), kinds, obstacle, slips, parse.is_guess, tuple(settings))


def taker_of(kinds: Sequence[type[Operation]]) -> type[Operation]:
    """Of a step's operations, the one that gets its further inputs."""
    return max(kinds, key=lambda kind: (kind.inputs[0] > 1, kind.inputs[1] > 1))


def _without_prose(kinds: tuple[type[Operation], ...], settings: Json) -> str | None:
    """Remove a choice that is stated as a sentence, where leaving it unsaid is allowed too."""
    found = None
    for kind in kinds:
        for key, value in list(settings.items()):
            name = setting_names(kind).get(key)
            is_free = name in _FREE_CHOICES and kind.model_fields[name].default is None
            is_sentence = is_free and isinstance(value, str) and " " in value.strip()
            is_sentence = is_sentence and value[0] not in "[("  # which is an interval
            if is_sentence and snake(value) not in setting_property(kind, str(name), "words"):
                found = f"its `{key}` is a sentence, and not one of the values that we know"
                del settings[key]
    return found


def _count(fewest: int, most: int) -> str:
    if fewest == most:
        return "one input" if most == 1 else f"{most} inputs"
    return f"{fewest} or more inputs" if most > 3 else f"{fewest} or {most} inputs"


def _build(
    kind: type[Operation], settings: Json, general_unit: Unit | None = None
) -> tuple[Operation, Json]:
    """The operation, and the settings that are not its own."""
    names, values, rest = setting_names(kind), dict[str, Any](), {}
    settings = kind.prepare({k: v for k, v in settings.items() if not kind.is_truism(k, v)})
    unit = unit_in(settings.get("unit") or settings.get("units")) or general_unit
    for key, value in settings.items():
        suffix = unit_in(key)
        stem = key.removesuffix(f"_{suffix.name}") if suffix and key not in names else key
        name = names.get(stem)
        if name is None and key not in _GENERAL:
            name = name_like(kind, stem, value)
        if name is None or _is_meant_for_another(kind, name, key, value):
            name = name_by_value(kind, value) or name
        if name and takes_distance(kind, name):
            stated = suffix if stem != key else unit
            is_bare = type(value) in (int, float) and stated and stated.dimension == 1
            value = f"{value} {stated.name}" if is_bare and stated else value
        elif name and stem != key:
            name = None
        if name and name not in values and not _is_meant_for_another(kind, name, key, value):
            values[name] = _respelt(value, kind, name)
        else:
            rest[key] = value
    if unit and any(takes_distance(kind, name) for name in values):
        rest = {key: value for key, value in rest.items() if key not in ("unit", "units")}
    return kind.model_validate(values), rest


def _is_meant_for_another(kind: type[Operation], name: str, key: str, value: object) -> bool:
    """`keep: [a, b]` lists columns, even in a step whose own `keep` is one word.

    `columns: {rate: a / b}` makes a column, even in a step whose own `columns` renames them.
    """
    if key == "columns" and issubclass(kind, Matching):
        return states_formulas(value)
    is_choice = "Literal" in str(kind.model_fields[name].annotation)
    return (
        key == "keep"
        and is_choice
        and (isinstance(value, list) or name_by_value(kind, value) not in (None, name))
    )


def _respelt(value: Any, kind: type[Operation], name: str) -> Any:
    words = setting_property(kind, name, "words") or {}
    is_choice = "Literal" in str(kind.model_fields[name].annotation)
    if isinstance(value, dict) and is_choice:
        return {key: _respelt(item, kind, name) for key, item in value.items()}
    if not isinstance(value, str | bool):
        return value
    word = snake(value).removeprefix("st_")
    alike = word_like(kind, name, word) if words and isinstance(value, str) else ()
    return words.get(word, alike[0] if alike else word if is_choice else value)


def _before(step: Step, kinds: tuple[type[Operation], ...], settings: Json) -> list[Operation]:
    found: list[Operation] = []
    if isinstance(settings.get("make_valid"), bool) and settings.pop("make_valid"):
        found.append(Repair())
    if step.override_ids and ApplyOverride not in kinds:
        found.append(ApplyOverride())
    stated = {key: settings.pop(key) for key in CONDITION.split() if key in settings}
    if "expression" in settings and issubclass(kinds[0], Read):
        stated["expression"] = settings.pop("expression")
    if box := take(settings, "bbox bounds bounding_box extent_filter"):
        found.append(SelectByBox(bbox=box, crs=take(settings, "bbox_crs bounds_crs")))
    if stated:
        found.append(Filter(expression=str(condition_in(stated))))
    return found


def _after(kinds: tuple[type[Operation], ...], settings: Json) -> Iterator[Operation]:
    if Custom in kinds or kinds[-1].gives_raster:
        return
    if "dissolve_by" in settings:
        yield Dissolve(group_by=settings.pop("dissolve_by"))
    for kind, names in SWITCHES.items():
        for key in [key for key in names.split() if isinstance(settings.get(key), bool)]:
            if settings.pop(key):
                yield kind()
    if "expression" in settings and issubclass(kinds[-1], WithinDistance | SelectByLocation):
        settings["having"] = settings.pop("expression")
    for kind, names in AFTERWARDS.items():
        if kind is Round and states_formulas(settings.get("columns")):
            yield Calculate(formulas=tuple(formulas_in(settings.pop("columns"))))
        if kind is TopN and (keys := sort_keys_in(settings, "sort_by order_by sort")):
            yield Sort(by=keys)
        if kind is Rename and isinstance(settings.get("rank_field"), str):
            yield Rank(output_field=settings.pop("rank_field"))
        for key in [key for key in names.split() if key in settings]:
            if kind is Select and re.match(r"(\w+ ){2}", str(settings[key])):
                continue  # a sentence, and not a list of columns
            own = {Filter: "expression", Reproject: "crs"}.get(kind, key)
            own = "columns" if kind is Select and not key.startswith("drop") else own
            operation, rest = _build(kind, {own: settings[key]})
            if not rest:
                del settings[key]
                yield operation


def _with_kept_names_matched(operations: list[Operation]) -> list[Operation]:
    """A step that both renames and keeps columns may list them by their old or their new names."""
    kinds = [type(item) for item in operations]
    if Select in kinds and Rename in kinds:
        place, renaming = kinds.index(Select), kinds.index(Rename)
        select, rename = operations[place], operations[renaming]
        assert isinstance(select, Select) and isinstance(rename, Rename)
        pairs = rename.columns.items()
        names = dict(pairs) if renaming < place else {new: old for old, new in pairs}
        listed = tuple(x if x in names.values() else names.get(x, x) for x in select.columns)
        operations[place] = select.but(columns=listed)
    return operations


def _invalid(error: ValidationError) -> str:
    fault = error.errors()[0]
    name = "expression" if fault["loc"][0] == "formulas" else fault["loc"][0]
    if fault["type"] == "missing":
        return f"it does not give its `{name}`"
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    reason = reason.partition(", unable to")[0].replace("a valid tuple", "a list")
    reason = reason.replace("a valid dictionary", "a mapping").replace("a valid ", "a ")
    reason = reason.replace("a integer", "a whole number")
    return f"its `{name}` {reason}"


def _slips(kinds: tuple[type[Operation], ...], settings: Json) -> dict[str, str]:
    known = [name for kind in kinds for name in setting_names(kind)]
    known += ["expression", "output_field", "group_by", "aggfunc", "order", "ascending"]
    known += [
        f"{alias}_{unit}"
        for kind in kinds
        for alias, name in setting_names(kind).items()
        if takes_distance(kind, name)
        for unit in ("m", "km", "ft")
    ]
    found = {
        key: next((name for name in known if naming.is_slip(key, name)), None)
        for key in settings
        if key not in known
    }
    return {key: meant for key, meant in found.items() if meant and meant not in settings}
