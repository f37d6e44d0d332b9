"""What an output promises about its rows and totals, under `invariants`."""

from collections.abc import Iterator

from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import EMPTY, PathArgs
from oms_checks.core.errors import ColumnMissing
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.core.text import listing, plural
from oms_checks.project import addresses
from oms_checks.project.folder import Project

FIX = "find the step that loses or multiplies rows; a join or an overlay is the usual one"

NO_SOURCE = Code.untested("invariant_unaddressed", "The source cannot be read.")
NO_COLUMN = Code.failure("invariant_column_missing", "A column that it names is absent.")
ROWS_DIFFER = Code.failure("rows_not_kept", "The rows are not those of the source.")
KEY_BROKEN = Code.failure("key_not_unique", "The key is blank or repeated.")
NOT_CONSERVED = Code.failure("total_not_conserved", "The total is not the source's.")


def _each(project: Project, name: str) -> Iterator[Target]:
    for key, output in project.document.outputs.items():
        stated, where = getattr(output.invariants, name), ("outputs", key, "invariants", name)
        file = {"path": output.path}
        if name == "conserves":
            for index, item in enumerate(stated):
                yield Target(file | item.model_dump(exclude_none=True), (*where, index))
        elif stated:
            yield Target(file | {"source" if name == "keeps_rows_of" else "key": stated}, where)


def _unaddressed(name: str) -> Outcome:
    return NO_SOURCE.found(
        f"{name!r} is not a source with one readable layer", fix="pin a local copy of it"
    )


class KeptArgs(PathArgs):
    source: str


@check(
    "geodata.keeps_source_rows",
    applies=lambda p: _each(p, "keeps_rows_of"),
    planned="each such invariant",
    codes=[ROWS_DIFFER, NO_SOURCE],
)
async def keeps_source_rows(project: Project, args: KeptArgs) -> Outcome:
    """The output has as many rows as the source and, if it has the source's key, the same keys."""
    import numpy as np

    from oms_checks.datasets import keyed, measures

    if not (source := addresses.source_layer(project, args.source)):
        return _unaddressed(args.source)
    layer, key = project.dataset(args.path).layer_with(), addresses.source_key(project, source)
    counts = [project.scanner.measure(item, measures.ROWS) for item in (layer, source.layer)]
    keyed_layers = (layer, source.layer) if key and layer.spelling(key) else ()
    keys = [project.scanner.measure(item, keyed.keys(str(key))) for item in keyed_layers]
    ours, theirs = [await pending for pending in counts]
    message = f"the output has {plural(ours, 'row')}, and source {args.source} has {theirs:,}"
    listed = [np.sort((await item).prints) for item in keys]
    if ours == theirs and (not listed or np.array_equal(listed[0], listed[1])):
        return passed(message)
    if ours == theirs:
        message += f", but not with the same values of {key}"
    return ROWS_DIFFER.found(message, fix=FIX, where=args.where)


class UniqueArgs(PathArgs):
    key: list[str]


@check(
    "geodata.key_is_unique",
    applies=lambda p: _each(p, "unique_key"),
    planned="each such invariant",
    codes=[KEY_BROKEN, EMPTY],
    errors={ColumnMissing: NO_COLUMN},
)
async def key_is_unique(project: Project, args: UniqueArgs) -> Outcome:
    """The output's key is never blank and never repeats."""
    from oms_checks.datasets.keyed import keys

    layer = project.dataset(args.path).layer_with(*args.key)
    found, where = await project.scanner.measure(layer, keys(*args.key)), args.where
    if not found.chunks:
        return EMPTY.found(f"{args.path} has no rows", fix=None, where=where)
    if bad := found.blank + found.repeats(layer.name):
        message = (
            f"the key ({listing(args.key)}) is blank or repeated in {plural(bad.count, 'row')}"
        )
        return KEY_BROKEN.found(message, fix=FIX, where=where, samples=bad.samples)
    return passed(f"the key ({listing(args.key)}) is unique and never blank")


class ConservedArgs(KeptArgs):
    field: str
    source_field: str | None = None
    tolerance: float = 0
    relative_tolerance: float = 1e-9


@check(
    "geodata.conserves_field",
    applies=lambda p: _each(p, "conserves"),
    planned="each such invariant",
    codes=[NOT_CONSERVED, NO_SOURCE],
    errors={ColumnMissing: NO_COLUMN},
)
async def conserves_field(project: Project, args: ConservedArgs) -> Outcome:
    """A column of the output adds up to the same as one of the source, within the tolerance."""
    from oms_checks.datasets.totals import figure, figures

    if not (source := addresses.source_layer(project, args.source)):
        return _unaddressed(args.source)
    name = args.source_field or args.field
    if not source.has(name):
        raise ColumnMissing(f"source {args.source} has no column {name!r}")
    layer = project.dataset(args.path).layer_with(args.field)
    asked = [
        project.scanner.measure(layer, figures(args.field)),
        project.scanner.measure(source.layer, figures(name)),
    ]
    ours, theirs = [(await pending).total for pending in asked]
    message = (
        f"{args.field} adds up to {figure(ours)}, and {name} "
        f"of source {args.source} to {figure(theirs)}"
    )
    if abs(ours - theirs) <= max(args.tolerance, args.relative_tolerance * abs(theirs)):
        return passed(message)
    return NOT_CONSERVED.found(
        f"{message}: a difference of {figure(ours - theirs)}", fix=FIX, where=args.where
    )
