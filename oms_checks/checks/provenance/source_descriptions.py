"""What the manifest says of a source is true of its pinned bytes."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from oms_checks.checks.provenance.sources import FAMILY, SourceArgs, completeness_counts
from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import NOT_READ
from oms_checks.core.errors import CrsUnresolved, DatasetUnreadable
from oms_checks.core.findings import Code, Outcome, Place, most_urgent, passed
from oms_checks.core.paths import normalise
from oms_checks.core.status import Status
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

FALSE = Code("source_claim_false", Status.FAILED, "The pinned file contradicts the manifest.")
DOUBTFUL = Code("source_claim_doubtful", Status.WARNING, "The file does not seem to fit a claim.")
INVALID = Code("source_geometry_invalid", Status.WARNING, "The source has invalid geometries.")


def each_readable_source(project: Project) -> Iterator[Target]:
    for key in project.document.sources:
        path = addresses.source_file(project, key)
        is_data = (
            path
            and by_name(path) in READABLE
            and not path.lower().endswith((".json", ".csv", ".tsv"))
        )
        if (
            is_data
            or addresses.source_layers(project, key)
            or (path and opening_fault(project, path))
        ):
            yield Target({"source": key}, ("sources", key))


@check(
    "provenance.source_claims_hold",
    FAMILY,
    applies=each_readable_source,
    planned="each source whose file we read",
    codes=[FALSE, DOUBTFUL, INVALID, NOT_READ],
)
async def source_claims_hold(project: Project, args: SourceArgs) -> Outcome:
    """A source's row count, columns, CRS, key, counts, box and predicates are those of its file.

    Limits: only a false row count, column or key of a pinned file fails. The rest may describe the
    service and not the copy, and only warns. So does everything for a file that is found by
    `access.file.name` alone, and for a workbook, whose rows may include totals and notes.
    """
    source, path = (
        project.document.sources[args.source],
        str(addresses.source_file(project, args.source)),
    )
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
        return code.found(
            text,
            fix="correct the claim, or fetch and pin the data that it describes",
            where=where,
            **data,
        )

    layer, measure = address.layer, project.scanner.measure
    key, area = addresses.source_key(project, address), selection_area(source, address)
    counted, keys = (
        measure(layer, measures.ROWS),
        measure(layer, keyed.keys(key)) if key else None,
    )
    census = measure(layer, measures.CENSUS) if address.is_vector else None
    placed = None
    with suppress(CrsUnresolved):
        placed = (
            measure(layer, aoi.placement(area, address.crs, None, share=0.01)) if area else None
        )
    tests = {name: measure(layer, item) for name, item in _predicate_measures(source, address)}

    rows, stated, returned = (
        await counted,
        source.stated("row_count"),
        completeness_counts(source)[1],
    )
    if type(stated) is int and stated != rows:
        yield fault(
            FALSE, "access.file.row_count", f"row_count is {stated:,}, but the file has {rows:,}"
        )
    elif stated is None and returned not in (None, rows):
        yield fault(
            DOUBTFUL,
            "selection.completeness",
            f"{returned:,} were returned, but the file has {rows:,}",
        )
    elif returned not in (None, rows) and not re.search(
        "note|comment", str(source.selection) + str(source.access.file)
    ):
        yield fault(
            DOUBTFUL,
            "selection.completeness",
            f"{returned:,} were returned, but the file has {rows:,}, and no note says why",
        )
    for code, place, text in _header_faults(source, address):
        yield fault(code, place, text)
    deduplicated = any(node.does(Deduplicate) for node in graph_of(project))
    if keys:
        found = await keys
        for bad, state in (
            (found.blank, "blank"),
            (not deduplicated and found.repeats(layer.name), "repeated"),
        ):
            if bad:
                yield fault(
                    DOUBTFUL,
                    "schema.key",
                    f"its key {key} is {state} in {plural(bad.count, 'row')}",
                    samples=bad.samples,
                )
    if placed and (outside := (await placed).outside):
        yield fault(
            DOUBTFUL,
            "selection.bbox",
            f"{outside.count:,} of {rows:,} features are outside selection.bbox",
            samples=outside.samples,
        )
    used = " ".join(str(step.model_dump()) for step in project.document.processing.steps)
    for name, pending in tests.items():
        # A predicate may describe what a step will select, and not the download.
        if (bad := await pending) and (bad.count == rows or name not in used):
            yield fault(
                DOUBTFUL,
                "selection.semantic_predicates",
                f"{bad.count:,} of {rows:,} rows do not meet the predicate on {name}",
                samples=bad.samples,
            )
    repaired = any(node.does(Repair) for node in graph_of(project))
    if census and (invalid := (await census).invalid) and not repaired:
        text = f"{invalid.count:,} of its {rows:,} geometries are invalid, and no step repairs them"
        yield INVALID.found(
            text, fix="repair them in a declared make_valid step", samples=invalid.samples
        )


def _predicate_measures(source: Source, address: Address) -> Iterator[tuple[str, Any]]:
    from oms_checks.datasets import arrays
    from oms_checks.datasets.measures import Offenders, value_at
    from oms_checks.steps.selection import one_of, predicates

    def take(batch: Any, name: str, options: list[Any], filled: bool) -> Offenders:
        null = arrays.nulls(batch.column(name))
        bad = (~one_of(batch, name, options) & ~null if options else False) | (null & filled)
        return Offenders.of(batch, bad, lambda row: f"{name} is {value_at(batch, name, row)}")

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
        return not (
            spelling(name, known)
            or shortened
            or (address.is_vector and _GEOMETRY_NAMES.fullmatch(name))
        )

    listed = source.described("columns") or source.described("expected_fields")
    names = (
        [c.get("name") if isinstance(c, dict) else c for c in listed]
        if isinstance(listed, list | dict)
        else []
    )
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
        yield (
            DOUBTFUL,
            "access.file.column_count",
            f"column_count is {width}, but the file has {len(known)}",
        )
    with suppress(CrsUnresolved):
        actual = crs.from_file(layer.geometry.crs) if address.is_vector else None
        if (
            actual
            and (stated := source.described("crs"))
            and not any(crs.equivalent(actual, item) for item in crs.from_text(stated))
        ):
            yield (
                DOUBTFUL,
                "schema.crs",
                f"schema.crs is {stated}, but the file is in {crs.label(actual)}",
            )
