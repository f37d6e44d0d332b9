"""What a clean rerun made equals what was delivered."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Applies, Request, Target, check
from oms_checks.checks.rerun.execution import WORKSPACE, RerunArgs, rerun_target
from oms_checks.checks.shared import (
    MISSING_ARGUMENT,
    UNSUPPORTED,
    ReportArgs,
    as_mapping,
    report_arguments,
)
from oms_checks.core import progress
from oms_checks.core.arm import library_versions
from oms_checks.core.errors import DatasetUnreadable, OmsError, RerunIncomplete, UnsupportedFormat
from oms_checks.core.findings import Code, Json, Outcome, Place, most_urgent, passed
from oms_checks.core.paths import normalise
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.text import listing
from oms_checks.datasets.formats import is_named_data_folder
from oms_checks.project import inventory, records
from oms_checks.project.clutter import files_without_clutter
from oms_checks.project.folder import Folder, Project
from oms_checks.views.receipts import receipt_keys, tool_log_key
from oms_checks.views.run_marks import differ_only_in_their_runs

if TYPE_CHECKING:
    from oms_checks.datasets.compare.terms import ComparisonRules

_VOLATILE = {"run_id", "timestamp", "inputs_hash", "outputs_hash"} | {
    f"{event}_at" for event in ("started", "completed", "created", "updated", "generated")
}
# What a receipt says of other files. Those can be rebuilt with other bytes, and are compared too.
_DIGESTS = ["view_sha256", "analytical_outputs", "bundles", "run_evidence"]


class BytesArgs(RerunArgs):
    paths: tuple[str, ...]


class CompareArgs(BytesArgs):
    ignored_fields: tuple[str, ...] = ()


def each_rebuilt(*, tables: bool) -> Applies:
    def applies(project: Project) -> Iterator[Target]:
        declared, receipts = inventory.declared_outputs(project), receipt_keys(project)
        for key, output in project.document.outputs.items():
            if output.kind == "document" and key == tool_log_key(project):
                continue
            if output.path and output.kind == "document" and key in receipts and not tables:
                yield rerun_target(("outputs", key), paths=[output.path], ignored_fields=_DIGESTS)
            elif output.path and (output.kind == "table") == tables:
                copies = [path for path in output.download_paths if path not in declared]
                for path in (output.path, *copies):
                    yield rerun_target(("outputs", key), paths=[path])

    return applies


MISSING = Code.failure("output_missing", "The output is absent on one side.")
CHANGED = Code.failure("output_semantically_changed", "The rebuilt output differs.")
UNCOMPARABLE = Code.untested("normalize_error", "One of the two copies is unreadable.")
_COMPARE_CODES = [MISSING, CHANGED, UNSUPPORTED, MISSING_ARGUMENT]
_COMPARE_ERRORS: dict[type[OmsError], Code] = {DatasetUnreadable: UNCOMPARABLE}
comparison_check = partial(
    check, manifest=False, codes=_COMPARE_CODES, errors=_COMPARE_ERRORS, needs=Request.RERUN
)


@comparison_check(
    "rerun.outputs_semantically_equal",
    applies=each_rebuilt(tables=False),
    planned="each output that is not a table",
)
def outputs_semantically_equal(project: Project, args: CompareArgs) -> Outcome:
    """The rebuilt output has the same values as the delivered one, in any row order.

    Limits: numbers may differ by a relative 1e-9, and vertices by a micrometre. A format that we
    cannot read by value passes on equal bytes, and is otherwise untested. A document may quote
    its own run's id, times and digests of outputs. A receipt is compared without its digests of
    other outputs, and an integration's `run_evidence` is not compared.
    """
    from oms_checks.datasets.compare.terms import ComparisonRules

    if not args.paths:
        return MISSING_ARGUMENT.found("no output was named", fix="give at least one in `paths`")
    terms, rebuilt = ComparisonRules(ignored_fields=frozenset(args.ignored_fields)), args.rebuilt
    outcomes = []
    for path in args.paths:
        project.path(path)
        names = sorted(
            {x for side in (project, rebuilt) for x in files_without_clutter(side, path)}
        )
        if not names or is_named_data_folder(project.path(path)):
            names = [path]
        found = [compare_output(project, rebuilt, name, terms) for name in names]
        whole = [passed(f"{path} is reproduced: {len(names)} files")] if len(names) > 1 else []
        outcomes += [*whole, *found]
    outcome = most_urgent(outcomes)
    tolerance = {"relative": terms.relative, "absolute": terms.absolute, "metres": terms.metres}
    data = {**outcome.data, "tolerance": tolerance}
    if outcome.code == CHANGED.name:
        data["versions"] = versions = _versions(args.evidence)
        data["log"] = [
            f"{run}: {listing(f'{k} {v}' for k, v in seen.items())}"
            for run, seen in versions.items()
        ]
    return replace(outcome, data=data)


def _versions(evidence: CleanRerun) -> Json:
    """The native libraries of both runs. A pipeline on our own interpreter used ours."""
    ours = library_versions() if evidence.get("command", [None])[0] == sys.executable else {}
    found = {}
    for run, field, fallback in (
        ("delivered", "delivered_environment", {}),
        ("rerun", "environment", ours),
    ):
        known = fallback | {k.lower(): v for k, v in as_mapping(evidence.get(field)).items()}
        found[run] = {x.upper(): known.get(x, "not recorded") for x in ("geos", "gdal", "proj")}
    return found


@comparison_check(
    "rerun.tables_semantically_equal",
    applies=each_rebuilt(tables=True),
    planned="each table and download",
)
def tables_semantically_equal(project: Project, args: CompareArgs) -> Outcome:
    """The same as `rerun.outputs_semantically_equal`, for a table or one of its downloads."""
    return outputs_semantically_equal(project, args)


def _digests(folder: Folder, name: str) -> dict[str, str]:
    return {part: folder.digest(part) for part in folder.parts(name)}


def compare_output(
    project: Folder, rebuilt: Folder, name: str, terms: "ComparisonRules"
) -> Outcome:
    from oms_checks.datasets.compare import compare_files

    progress.tell(f"comparing the rebuilt {name}")
    where = [Place(name)]
    if not rebuilt.is_data(name):
        fix = "have the pipeline write it, or remove it from outputs"
        return MISSING.found(f"the rerun did not write {name}", fix=fix, where=where)
    if not project.is_data(name):
        return MISSING.found(f"{name} was not delivered", fix="run the pipeline", where=where)
    # The same words for equal bytes as for equal values: which it is can vary from run to run.
    same = passed(f"{name} is reproduced ({terms})")
    if _digests(project, name) == _digests(rebuilt, name):
        return same
    if isinstance(project, Project) and differ_only_in_their_runs(project, rebuilt, name):
        return same
    try:
        files = project.data_path(name), rebuilt.data_path(name)
        difference = compare_files(*files, normalise(name), terms, project.declared_encoding(name))
    except UnsupportedFormat:
        message = f"the rebuilt {name} has other bytes, and its format cannot be compared by value"
        fix = "write it deterministically, with no timestamp, or compare the two by other means"
        return UNSUPPORTED.found(message, fix=fix, where=where)
    if difference is None:
        return same
    fix = "run the pipeline again; if it still differs, seed its randomness and pin what it reads"
    return CHANGED.found(
        f"{name} differs: {difference.summary}", fix=fix, where=where, **difference.data
    )


ONE_SIDED = Code.untested("output_missing", "The output is absent on one side.")
OTHER_BYTES = Code.failure("output_hash_changed", "The rebuilt output has other bytes.")


@check(
    "rerun.outputs_hash_stable",
    applies=None,
    manifest=False,
    codes=[ONE_SIDED, OTHER_BYTES, MISSING_ARGUMENT],
    errors={RerunIncomplete: ONE_SIDED},
)
def outputs_hash_stable(project: Project, args: BytesArgs) -> Outcome:
    """The rebuilt outputs have the same bytes as the delivered ones, sidecars included."""
    if not args.paths:
        return MISSING_ARGUMENT.found("no output was named", fix="give at least one in `paths`")
    sides = (project, args.rebuilt)
    digests = {x: [_digests(side, x) for side in sides] for x in args.paths if project.path(x)}
    if changed := [path for path, (old, new) in digests.items() if old and new and old != new]:
        fix = "write it deterministically, or compare it by value"
        return OTHER_BYTES.about_files("other bytes:", changed, fix=fix)
    if absent := [path for path, found in digests.items() if not all(found)]:
        return ONE_SIDED.found(f"absent on one side: {listing(absent)}", fix="build it on both")
    return passed(f"the same bytes in {listing(args.paths)}")


class ReportRerunArgs(RerunArgs, ReportArgs):
    ignored_fields: tuple[str, ...] = ()


REPORT_CHANGED = Code.failure("validation_evidence_changed", "The rebuilt report differs.")


@check(
    "rerun.validation_report_reproducible",
    applies=lambda project: [Target({"rerun_workspace": WORKSPACE, **report_arguments(project)})],
    planned="always",
    manifest=False,
    codes=[REPORT_CHANGED],
    needs=Request.RERUN,
)
def validation_report_reproducible(project: Project, args: ReportRerunArgs) -> Outcome:
    """The rerun reports the same checks and evidence, apart from its id, times and digests."""
    from oms_checks.datasets.compare.documents import compare_documents
    from oms_checks.datasets.compare.terms import ComparisonRules

    reports = [records.read_report(side, args.report_path) for side in (project, args.rebuilt)]
    before, after = (comparable_report(report) for report in reports)
    terms = ComparisonRules(ignored_fields=frozenset(args.ignored_fields))
    if difference := compare_documents(before, after, terms):
        return REPORT_CHANGED.found(
            f"the rebuilt report differs: {difference.summary}",
            fix="run the pipeline again, and keep times and paths out of its checks",
            where=[reports[0].place],
            **difference.data,
        )
    return passed("the rerun's report has the same checks and evidence")


def comparable_report(report: records.Report) -> Json:
    """Without the id, times and digests of its run, and with its checks by name."""
    checks: Json = {}
    for entry in report.checks:
        name = str(entry.get("id"))
        checks[f"{name} ({len(checks)})" if name in checks else name] = entry
    kept = {name: value for name, value in report.content.items() if name not in _VOLATILE}
    return kept | {"checks": checks}
