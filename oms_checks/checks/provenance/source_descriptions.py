"""What the manifest says of a source is true of its pinned bytes."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from oms_checks.checks.provenance.sources import SourceArgs, completeness_counts
from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import NOT_READ, column_names
from oms_checks.core.errors import CrsUnresolved, DatasetUnreadable
from oms_checks.core.findings import Code, Outcome, Place, most_urgent, passed
from oms_checks.core.paths import normalise
from oms_checks.core.text import IDENTIFIER, listing, plural, spelling
from oms_checks.datasets.formats import READABLE, Format, by_name
from oms_checks.datasets.scanning import Measure
from oms_checks.manifest.sources import Source
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.damage import is_loose_text, opening_fault
from oms_checks.project.folder import Project
from oms_checks.steps.graph import graph_of
from oms_checks.steps.operations.geometry import Repair
from oms_checks.steps.operations.rows import Deduplicate

_GEOMETRY_NAMES = re.compile(
    "(the_|wkb_|ms)?geom(etry)?(_col)?|shape|wkt|geometria|fid", re.IGNORECASE
)

FALSE = Code.failure("source_claim_false", "The pinned file contradicts the manifest.")
DOUBTFUL = Code.warning("source_claim_doubtful", "The file does not seem to fit a claim.")
INVALID = Code.warning("source_geometry_invalid", "The source has invalid geometries.")


def each_readable_source(project: Project) -> Iterator[Target]:
    for key in project.document.sources:
        path = addresses.source_file(project, key)
        if not path:
            continue
        is_data = by_name(path) in READABLE and not path.lower().endswith((".json", ".csv", ".tsv"))
        if is_data or addresses.source_layers(project, key) or opening_fault(project, path):
            yield Target({"source": key}, ("sources", key))


@check(
    "provenance.source_claims_hold",
    applies=each_readable_source,
    planned="each source whose file we read",
    codes=[FALSE, DOUBTFUL, INVALID, NOT_READ],
)
async def source_claims_hold(project: Project, args: SourceArgs) -> Outcome:
    """What the manifest says about a source's rows, columns, CRS, key and selection is true.

    Limits: only a false row count, column or key of a pinned file fails. Any other claim may
    describe the service and not the copy, so it can only warn. We also only warn about a file that
    is found by `access.file.name` alone, and about a workbook, whose rows may include totals and
    notes.
    """
    source = project.document.sources[args.source]
    path = str(addresses.source_file(project, args.source))
    try:
        project.dataset(path)
        addresses.layers_of(project, args.source, path)
    except DatasetUnreadable as error:
        if not is_loose_text(project, path):
            raise
        return NOT_READ.found(str(error), fix=error.fix, where=[Place(path)])
    named = source.stated("name") or source.stated("extracted_file") or path
    certain = (
        bool(source.local_path)
        and PurePosixPath(normalise(str(named))).name == PurePosixPath(path).name
        and project.dataset(path).format is not Format.SPREADSHEET
    )
    attempts = [
        [item async for item in _faults(project, source, address)]
        for address in addresses.source_layers(project, args.source)
    ]
    if not (faults := min(attempts, key=len)):
        return passed(f"what is said of source {args.source} is true of {path}")
    worst = most_urgent(faults)
    code = DOUBTFUL if worst.code == FALSE.name and not (certain and len(attempts) == 1) else None
    message = (
        f"source {args.source}: {listing((fault.message for fault in faults), separator='; ')}"
    )
    where = [Place(path), *dict.fromkeys(place for fault in faults for place in fault.where)]
    worst = replace(worst, message=message, where=where)
    return replace(worst, status=code.status, code=code.name) if code else worst


async def _faults(project: Project, source: Source, address: Address) -> AsyncIterator[Outcome]:
    from oms_checks.datasets import keyed, measures
    from oms_checks.datasets.location import aoi
    from oms_checks.steps.selection import selection_area

    def fault(code: Code, key: str, text: str, **data: Any) -> Outcome:
        where = [project.manifest.place("sources", address.key, *key.split("."))]
        fix = "correct the claim, or fetch and pin the data that it describes"
        return code.found(text, fix=fix, where=where, **data)

    layer, measure = address.layer, project.scanner.measure
    key, area = addresses.source_key(project, address), selection_area(source, address)
    counted = measure(layer, measures.ROWS)
    keys = measure(layer, keyed.keys(key)) if key else None
    census = measure(layer, measures.CENSUS) if address.is_vector else None
    placed = None
    with suppress(CrsUnresolved):
        if area:
            placed = measure(layer, aoi.placement(area, address.crs, None, share=0.01))
    tests = {name: measure(layer, item) for name, item in _predicate_measures(source, address)}

    rows = await counted
    stated = source.stated("row_count")
    returned = completeness_counts(source)[1]
    has = f"but the file has {rows:,}"
    if type(stated) is int and stated != rows:
        yield fault(FALSE, "access.file.row_count", f"row_count is {stated:,}, {has}")
    elif returned not in (None, rows):
        text = f"{returned:,} were returned, {has}"
        if stated is None:
            yield fault(DOUBTFUL, "selection.completeness", text)
        elif not re.search("note|comment", f"{source.selection}{source.access.file}"):
            yield fault(DOUBTFUL, "selection.completeness", f"{text}, and no note says why")
    for code, place, text in _header_faults(source, address):
        yield fault(code, place, text)
    deduplicated = any(node.does(Deduplicate) for node in graph_of(project))
    if keys:
        found = await keys
        repeats = measures.Offenders() if deduplicated else found.repeats(layer.name)
        for bad, state in ((found.blank, "blank"), (repeats, "repeated")):
            if bad:
                text = f"its key {key} is {state} in {plural(bad.count, 'row')}"
                yield fault(DOUBTFUL, "schema.key", text, samples=bad.samples)
    if placed and (outside := (await placed).outside):
        text = f"{outside.count:,} of {rows:,} features are outside selection.bbox"
        yield fault(DOUBTFUL, "selection.bbox", text, samples=outside.samples)
    used = " ".join(str(step.model_dump()) for step in project.document.processing.steps)
    for name, pending in tests.items():
        # A predicate may describe what a step will select, and not the download.
        if (bad := await pending) and (bad.count == rows or name not in used):
            text = f"{bad.count:,} of {rows:,} rows do not meet the predicate on {name}"
            yield fault(DOUBTFUL, "selection.semantic_predicates", text, samples=bad.samples)
    repaired = any(node.does(Repair) for node in graph_of(project))
    if census and (invalid := (await census).invalid) and not repaired:
        text = f"{invalid.count:,} of its {rows:,} geometries are invalid, and no step repairs them"
        yield INVALID.found(
            text, fix="repair them in a declared make_valid step", samples=invalid.samples
        )


def _predicate_measures(source: Source, address: Address) -> Iterator[tuple[str, Any]]:
    from oms_checks.datasets import arrays, values
    from oms_checks.datasets.measures import Offenders
    from oms_checks.steps.selection import predicates

    def take(batch: Any, name: str, options: list[Any], filled: bool) -> Offenders:
        null = arrays.nulls(batch.column(name))
        bad = null & filled
        if options:
            bad |= ~values.matches_any(batch.column(name), options) & ~null
        return Offenders.with_values(batch, bad, name)

    listed = source.selected("semantic_predicates")
    for name, options in predicates(source).items():
        filled = any(
            isinstance(p, dict) and p.get("field") == name and p.get("required_non_null")
            for p in listed
        )
        if address.has(name) and (options or filled):
            yield name, Measure(take, Offenders(), (name, options, filled), (name,), reusable=False)


def _header_faults(source: Source, address: Address) -> Iterator[tuple[Code, str, str]]:
    from oms_checks.datasets.location import crs
    from oms_checks.steps.selection import predicates

    layer = address.layer
    known = [*layer.columns, *(column.name for column in layer.geometries)]

    def lacks(name: object) -> bool:
        if not isinstance(name, str) or not IDENTIFIER.fullmatch(name):
            return False  # prose
        shortened = address.path.lower().endswith((".shp", ".zip")) and spelling(name[:10], known)
        is_geometry = address.is_vector and _GEOMETRY_NAMES.fullmatch(name)
        return not (spelling(name, known) or shortened or is_geometry)

    listed = source.described("columns") or source.described("expected_fields")
    names = column_names(listed) if isinstance(listed, list | dict) else []
    key = source.described("key")
    for code, place, claimed in (
        (FALSE, "schema.columns", names),
        (FALSE, "schema.key", key if isinstance(key, list) else [key]),
        (DOUBTFUL, "selection.semantic_predicates", list(predicates(source))),
    ):
        if absent := [name for name in claimed if lacks(name)]:
            yield code, place, f"{place} names {listing(absent)}, which the file does not have"
    width = source.stated("column_count")
    if type(width) is int and not len(layer.columns) - bool(layer.row_id) <= width <= len(known):
        text = f"column_count is {width}, but the file has {len(known)}"
        yield DOUBTFUL, "access.file.column_count", text
    with suppress(CrsUnresolved):
        actual = crs.from_file(layer.geometry.crs) if address.is_vector else None
        stated = source.described("crs")
        if actual and stated and not any(crs.equivalent(actual, x) for x in crs.from_text(stated)):
            text = f"schema.crs is {stated}, but the file is in {crs.label(actual)}"
            yield DOUBTFUL, "schema.crs", text
