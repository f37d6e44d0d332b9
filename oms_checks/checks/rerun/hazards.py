"""What the pipeline did while it was watched, as findings: one for each hazard."""

from dataclasses import replace
from typing import cast

from oms_checks.checks.registry import Request, check
from oms_checks.checks.rerun.execution import RerunArgs, rerun_target
from oms_checks.core.errors import RerunIncomplete
from oms_checks.core.findings import Code, Outcome, Place, passed
from oms_checks.core.records.runs import AcceptedHazardRecord
from oms_checks.core.text import is_present, listing, plural
from oms_checks.execution.watcher.events import Events, RecordedHazard
from oms_checks.project.folder import Project

NAME = "rerun.no_hazard_seen"
_MEANINGS = {
    "measured_in_degrees": "An area, length, buffer or distance is taken in degrees.",
    "measured_in_distorting_crs": "A measure is taken in a CRS that distorts it.",
    "unit_mistaken": "The code names one unit, and the CRS or the arithmetic gives another.",
    "invalid_shape_measured": "An invalid shape gives a wrong area, or loses some in `buffer(0)`.",
    "crs_mismatch": "Data in two different CRSs is combined.",
    "crs_overwritten": "A CRS is replaced without reprojecting.",
    "crs_does_not_fit": "The coordinates cannot be in the CRS that they are given.",
    "angle_unit_mistaken": "An angle in degrees is taken for one in radians, or the reverse.",
    "axes_swapped": "A latitude is given where the longitude belongs.",
    "predicate_reversed": "A spatial join matches nothing, and the opposite predicate would.",
    "pieces_dropped": "An overlay drops pieces for their type, or a join drops border shapes.",
    "nearest_is_itself": "Each feature finds itself as its nearest, or among its neighbours.",
    "nearest_is_not_near": "A nearest join has the wrong candidates, or reaches far beyond them.",
    "farthest_rows_dropped": "A nearest join drops the far rows before distances are summarised.",
    "size_out_of_date": "A column of areas does not hold the areas of the shapes as they are now.",
    "limit_misplaced": "A limit leaves out its last day or year, or misses the grid's coordinates.",
    "comment_contradicted": "A docstring or a comment says one thing, and the code does another.",
    "join_keys_differ": "Keys fail to match only for type, case, spaces, zeros or spelling.",
    "spellings_differ": "A filter or a grouping separates two spellings of one value.",
    "value_not_found": "A filter names a value that no row has.",
    "brackets_missing": "In `a & b | c`, rows or cells pass on `c` alone.",
    "rows_dropped_needlessly": "Rows are dropped for nulls in columns that the code never names.",
    "sorted_the_wrong_way": "The rows that the code calls the largest are the smallest.",
    "result_unused": "A filtered, sorted or reprojected copy is never used, and the original is.",
    "namesakes_merged": "Different places with one name are grouped or joined as one.",
    "null_keys_matched": "A merge pairs rows whose keys are both null.",
    "null_keys_dropped": "A grouping leaves out the rows whose key is null.",
    "repeated_rows_added": "A total takes in rows that were repeated, as by a join.",
    "unmatched_rows_counted": "A count after a left join gives 1 to a row with no match.",
    "split_amounts_added": "Each piece of a cut shape adds the whole shape's amount.",
    "overlapping_areas_added": "A sum of areas counts their overlaps more than once.",
    "statistic_does_not_suit": "A plain sum or mean is taken of rates, directions or cut pieces.",
    "name_contradicted": "A result's name says one statistic, year or band, and the code another.",
    "first_value_kept": "A dissolve keeps one row's amount for a whole group, and it is written.",
    "duplicate_rows_kept": "Rows that a source or a join holds twice are totalled or written.",
    "different_rows_dropped": "Rows that differ in place or amount are dropped as duplicates.",
    "empty_places_dropped": "An inner join drops the places with a total of 0, or no match.",
    "index_misaligned": "Rows are paired by labels that do not line up.",
    "values_out_of_order": "Values are assigned, or steps are taken, in the wrong order of rows.",
    "numbers_as_text": "Numbers are sorted, compared or added as text, or their text is misread.",
    "missing_code_in_statistic": "A stand-in for missing, such as -9999, is in a sum or a mean.",
    "values_made_null": "Reading, converting or classing turns real values into nulls.",
    "day_and_month_swapped": "Dates with the day first are read with the month first.",
    "leading_zeros_lost": "Codes are read as numbers, and written without their zeros.",
    "values_truncated": "A conversion cuts off fractions that matter, or the days of a duration.",
    "integer_overflow": "Numbers do not fit in their integer type.",
    "cut_short_on_writing": "A Shapefile cuts names or values short.",
    "nodata_used_as_data": "A raster's nodata cells reach a statistic or an output as data.",
    "nodata_not_declared": "A raster is written with a fill value that is not its nodata.",
    "scale_ignored": "A raster's scale or offset is not applied.",
    "classes_interpolated": "Resampling blends the codes of classes.",
    "grids_not_aligned": "Rasters on different grids are combined cell by cell.",
    "stale_transform": "Cropped or resampled cells are written with the old transform.",
    "cell_size_ignored": "A slope or an area is worked out with the wrong cell size.",
    "terrain_formula_wrong": "A slope or an aspect is not that of the heights that were read.",
    "mask_inverted": "The cells outside some shapes are taken for those inside.",
    "route_without_weight": "A route counts edges, or uses a weight that edges lack.",
    "parallel_edges_replaced": "A graph lost an edge to a longer one between the same nodes.",
    "one_way_ignored": "The lines mark one-way streets, and the graph runs both ways.",
    "reverse_edges_missing": "In a directed graph, each street runs only the way it was drawn.",
    "lines_not_joined": "A large part of a network is cut off by a small gap between two lines.",
    "warning_silenced": "The script silenced a warning that data was lost or misread.",
    "warning_printed": "A library or a program warned that data was lost or misread.",
}
CODES = {name: Code.warning(name, meaning) for name, meaning in _MEANINGS.items()}


def hazard_findings(
    project: Project, events: Events
) -> tuple[list[Outcome], list[AcceptedHazardRecord]]:
    """A finding for each hazard, and apart from them the hazards that the manifest accepts."""
    findings, accepted = [], []
    for hazard in events.hazards:
        if hazard.code not in CODES:
            continue
        if reason := _reason_to_accept(project, hazard):
            accepted.append(
                cast(AcceptedHazardRecord, hazard.model_dump(exclude={"fix"}) | {"reason": reason})
            )
            continue
        place = Place(hazard.file, hazard.line or None)
        message = hazard.effect if hazard.call == "warning" else f"`{hazard.call}`: {hazard.effect}"
        found = CODES[hazard.code].found(message, fix=hazard.fix, where=[place], call=hazard.call)
        findings.append(found)
    return findings, accepted


def _reason_to_accept(project: Project, hazard: RecordedHazard) -> str | None:
    for entry in project.document.validation.accepted_hazards:
        is_here = entry.file in (None, hazard.file) and entry.line in (None, hazard.line)
        if entry.code == hazard.code and is_here and is_present(entry.reason):
            return entry.reason
    return None


def scope(events: Events) -> str:
    """What was seen, and what was not."""
    commands = f"the commands started ({listing(events.commands)}) and " if events.commands else ""
    outside = f"no more was seen than {commands}the warnings printed"
    if events.calls or events.libraries:
        said = [f"{plural(len(events.calls), 'call')} of the project's Python code recorded"]
        if commands:
            said.append(f"of other programs, {outside}")
    else:
        said = [f"{outside}, since we saw no Python library that we watch"]
    if unknown := [f"{x.name} {x.version}" for x in events.libraries if not x.known]:
        said.append(f"we do not know {listing(unknown)}, so calls may have been missed")
    if events.unexamined:
        said.append("some calls could not be examined for every hazard")
    if events.cut_short:
        said.append("there were more events than we keep")
    return "; ".join(said)


@check(
    NAME,
    applies=lambda _: [rerun_target()],
    planned="always, unless `--no-watch` is given",
    codes=list(CODES.values()),
    needs=Request.RERUN,
)
def no_hazard_seen(project: Project, args: RerunArgs) -> Outcome:
    """While it was watched, the pipeline made no call that is known to spoil a result.

    Each hazard is a finding of its own, with the script's line, the call, its effect on this data
    and the fix. A hazard that is meant can be listed, with a reason, in
    `validation.accepted_hazards`.

    Limits: the events come from the pipeline's own process, so they can warn, and a pass is no
    evidence that the answer is right. Outside Python, only printed warnings are seen.
    """
    evidence = args.evidence
    if "watched" not in evidence:
        raise RerunIncomplete("the pipeline was not watched, so no hazard could be seen")
    events = Events.model_validate(evidence["watched"])
    findings, accepted = hazard_findings(project, events)
    about = {"scope": scope(events)} | ({"accepted": accepted} if accepted else {})
    if findings:
        first, *others = findings
        return replace(first, data={**first.data, **about}, others=others)
    args.copy_after("canonical_execution")
    but = f" but the {len(accepted)} that the manifest accepts" if accepted else ""
    return passed(f"no hazard was seen{but}; {scope(events)}", **about)
