"""The rules that only `validate` has. They judge declarations and records, and read no data."""

from oms_checks.checks.geodata.crs import FORBIDDEN, NOT_METRIC, MetricArgs, analysis_crs_is_metric
from oms_checks.checks.project.completeness import INCOMPLETE, dependencies_exist
from oms_checks.checks.project.manifest import UNDERSTATED
from oms_checks.checks.registry import Args
from oms_checks.checks.shared import RUN_AGAIN, ReportArgs
from oms_checks.checks.validation.run_records import MISMATCH
from oms_checks.core.digests import parse_digest
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.core.text import plural
from oms_checks.project import records
from oms_checks.project.folder import Project

NO_FILES = Code.untested("no_recorded_files", "No file of the run is here.")


def never_in_degrees(project: Project, args: MetricArgs) -> Outcome:
    """`verify` only warns of an unfit analysis CRS where no step measures."""
    outcome = analysis_crs_is_metric(project, args)
    if outcome.code == NOT_METRIC.name:
        return FORBIDDEN.found(outcome.message, fix=outcome.fix, where=outcome.where)
    return outcome


def status_follows_report(project: Project, args: ReportArgs) -> Outcome:
    status = project.document.project.status
    reported = records.read_report(project, args.report_path).status
    due = "validated" if reported == "passed" else reported
    if status in ("validated", "warning", "failed") and status != due:
        message = f"the project's status is {status}, and its report makes it {due}"
        place = project.manifest.place("project", "status")
        return UNDERSTATED.found(message, fix="set it from the report", where=[place])
    return passed("the project's status follows from its report")


def dependencies_listed(project: Project, args: Args) -> Outcome:
    if project.document.runtime.implementation.dependencies:
        return dependencies_exist(project, args)
    problem = project.manifest.problem(("runtime", "implementation", "dependencies"), "is empty")
    return INCOMPLETE.listing([problem], fix="list a file, or leave the key out")


def output_paths_safe(project: Project, args: Args) -> Outcome:
    problems = [
        project.manifest.problem(("outputs", key, "path"), "is not a path inside the project")
        for key, output in project.document.outputs.items()
        if output.path and not project.is_safe(output.path)
    ]
    return INCOMPLETE.listing(problems, fix="use relative paths") if problems else passed("")


def latest_record(project: Project) -> str:
    return records.record_path(project, project.document.runs.latest.id)


def present_files_match(project: Project, args: Args) -> Outcome:
    """For a checkout that holds the record, but not all of its files."""
    record = records.read_record(project, latest_record(project))
    present = []
    for side in ("inputs", "outputs"):
        if isinstance(listed := record.get(side), list):
            present += [x for x in listed if isinstance(x, dict) and project.is_file(x.get("path"))]
    if not present:
        return NO_FILES.found(
            "none of the files that the latest run recorded is here", fix="run the pipeline"
        )
    if changed := [
        x["path"] for x in present if project.digest(x["path"]) != parse_digest(x.get("sha256"))
    ]:
        return MISMATCH.about_files("changed since the run:", changed, fix=RUN_AGAIN)
    return passed(f"{plural(len(present), 'file')} as the latest run recorded them")
