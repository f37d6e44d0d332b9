"""Outputs were built from their sources as they are now, and those sources will last."""

from collections.abc import Iterator

from oms_checks.checks.provenance.sources import SourceArgs
from oms_checks.checks.registry import Args, Target, check
from oms_checks.core.findings import Code, Outcome, Place, passed
from oms_checks.core.text import listing
from oms_checks.project import addresses, inventory, records
from oms_checks.project.folder import Project, remembered
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.project.pins import EXPIRY_DAYS, days_left, is_expiring

OUT_OF_DATE = Code.warning("output_out_of_date", "A source changed after the last run.")


class OutputArgs(Args):
    output: str


@remembered
def _upstream_files(project: Project) -> dict[str, list[str]]:
    """For each output, the files of its sources that the latest run recorded."""
    recorded, files = records.recorded_digests(project), {}
    for key, source in project.document.sources.items():
        path = addresses.source_file(project, key) or source.local_path or ""
        files[key] = [name for name in project.parts(path) or [path] if name in recorded]
    reach = sources_of_outputs(project.document)
    return {key: [name for source in reach[key] for name in files[source]] for key in reach}


def each_built_output(project: Project) -> Iterator[Target]:
    """Without a record there is nothing to compare; `validation.run_record_matches` says so."""
    for key, names in _upstream_files(project).items():
        if names:
            yield Target({"output": key}, ("outputs", key))


@check(
    "provenance.output_up_to_date",
    applies=each_built_output,
    planned="each output whose sources a run recorded",
    codes=[OUT_OF_DATE],
)
def output_up_to_date(project: Project, args: OutputArgs) -> Outcome:
    """The source files that lead to an output are those that the latest run recorded.

    Why: it shows which outputs a changed source affects, and which it does not.

    Limits: it follows the declared steps, and says nothing about changes to the code.
    """
    recorded, names = records.recorded_digests(project), _upstream_files(project)
    if changed := project.differing({name: recorded[name] for name in names[args.output]}):
        shown = listing(inventory.named_with_source(project, name) for name in changed)
        return OUT_OF_DATE.found(
            f"output {args.output} is out of date: {shown} changed after it was built",
            fix="restore the source, or pin it anew and run the pipeline again",
            where=map(Place, changed),
        )
    return passed(f"no source file of output {args.output} has changed since the latest run")


EXPIRING = Code.warning("pin_expiring", "The backend will not keep the snapshot for long.")


def each_backend_snapshot(project: Project) -> Iterator[Target]:
    for key, source in project.document.sources.items():
        if days_left(source) is not None:
            yield Target({"source": key}, ("sources", key, "pin", "retention_until"))


@check(
    "provenance.pin_lasts",
    applies=each_backend_snapshot,
    planned="each backend snapshot",
    codes=[EXPIRING],
)
def pin_lasts(project: Project, args: SourceArgs) -> Outcome:
    """A backend snapshot is kept for more than another 14 days.

    Why: once it has expired, nobody can reproduce the analysis.
    """
    source = project.document.sources[args.source]
    until = source.pin and source.pin.retention_until
    kept = f"the snapshot of source {args.source} is kept until {until}"
    if is_expiring(days_left(source)):
        fix = "extend its retention, or save its rows under data/source and pin that file"
        return EXPIRING.found(f"{kept}, and not for another {EXPIRY_DAYS} days", fix=fix)
    return passed(kept)
