"""The pipeline rebuilds the delivered outputs from the declared inputs alone."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Applies, Args, Request, Target, always, check
from oms_checks.checks.shared import MISSING_ARGUMENT, UNSUPPORTED, ReportArgs, report_arguments
from oms_checks.core.digests import CHUNK
from oms_checks.core.errors import DatasetUnreadable, OmsError, RerunIncomplete, UnsupportedFormat
from oms_checks.core.files import read_json
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, most_urgent, passed
from oms_checks.core.paths import normalise
from oms_checks.core.status import Dimension, Status
from oms_checks.core.text import listing, plural
from oms_checks.project import inventory, records
from oms_checks.project.folder import Folder, Project

if TYPE_CHECKING:
    from oms_checks.datasets.compare.terms import Terms

FAMILY = Dimension.RERUN
EVIDENCE_FILE = ".openmapstack-clean-rerun.json"
WORKSPACE = "<workspace>"  # stands for the temporary folder, so that reports are stable
_CHAT = re.compile(rb"chat_history|chat_log|conversation\.json|transcript\.txt", re.IGNORECASE)
_VOLATILE = {"run_id", "timestamp", "inputs_hash", "outputs_hash"} | {
    f"{event}_at" for event in ("started", "completed", "created", "updated", "generated")
}

CHAT = Code("chat_dependency_found", Status.FAILED, "The code refers to a conversation.")
NO_CODE = Code("dependencies_undeclared", Status.NOT_TESTABLE, "There is no code file to read.")


@check("rerun.no_chat_dependency", FAMILY, applies=always, codes=[CHAT, NO_CODE])
def no_chat_dependency(project: Project, args: Args) -> Outcome:
    """The entrypoint and its dependencies do not refer to a chat log or transcript."""
    if not (names := inventory.code_files(project)):
        return NO_CODE.found("no code file could be read", fix="declare the pipeline under runtime")
    problems = [
        Problem(f"{name} mentions {word}", Place(name))
        for name in names
        if (word := _chat_word(project.file(name)))
    ]
    if problems:
        return CHAT.listing(problems, fix="move what it needs into the manifest or a source")
    return passed(f"{plural(len(names), 'code file')} read; none refers to a conversation")


def _chat_word(path: Path) -> str | None:
    window = b""
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            if found := _CHAT.search(window := window[-32:] + chunk):
                return found[0].decode()
    return None


class RerunArgs(Args):
    rerun_workspace: str

    @property
    def evidence(self) -> Json | None:
        path = Path(self.rerun_workspace, EVIDENCE_FILE)
        return dict(read_json(path)) if path.is_file() else None

    def copy_after(self, *stages: str) -> Folder:
        """The rebuilt copy, unless the rerun stopped at one of these stages."""
        if not Path(self.rerun_workspace).is_dir() or (self.evidence or {}).get("stage") in stages:
            raise RerunIncomplete("the rerun did not finish, so there is nothing to compare")
        return Folder(Path(self.rerun_workspace).resolve())

    @property
    def rebuilt(self) -> Folder:
        return self.copy_after("preparation", "canonical_execution")


def _target(key: tuple[str, ...] = (), **args: object) -> Target:
    return Target({"rerun_workspace": WORKSPACE, **args}, key)


NO_EVIDENCE = Code("evidence_missing", Status.NOT_TESTABLE, "No rerun is recorded in that folder.")
FAILED = Code(
    "clean_rerun_failed", Status.FAILED, "The pipeline failed, or its result is not valid."
)
NO_RUNTIME = Code("runtime_unavailable", Status.NOT_TESTABLE, "This machine cannot run it.")


@check(
    "rerun.clean_execution_succeeded",
    FAMILY,
    applies=lambda _: [_target()],
    codes=[NO_EVIDENCE, FAILED, NO_RUNTIME],
    needs=Request.RERUN,
)
def clean_execution_succeeded(project: Project, args: RerunArgs) -> Outcome:
    """In an empty folder the pipeline runs, leaves its inputs alone, and writes valid records.

    Limits: it is not a sandbox. The pipeline can read any file and address that you can.
    """
    if (evidence := args.evidence) is None:
        return NO_EVIDENCE.found("no rerun is recorded there", fix="run `oms verify --rerun`")
    if evidence.get("status") == "passed":
        return passed("the pipeline ran in an empty workspace, and its records there are valid")
    stderr = (evidence.get("execution") or {}).get("stderr") or ""
    shown = evidence.get("stage") == "canonical_execution" and not evidence.get(
        "runtime_unavailable"
    )
    return (NO_RUNTIME if evidence.get("runtime_unavailable") else FAILED).found(
        str(evidence.get("error")),
        fix=evidence.get("fix"),
        stage=evidence.get("stage"),
        log=stderr.strip().splitlines()[-6:] if shown else [],
    )


class CompareArgs(RerunArgs):
    paths: tuple[str, ...]
    ignored_fields: tuple[str, ...] = ()


def each_rebuilt(*, tables: bool) -> Applies:
    def applies(project: Project) -> Iterator[Target]:
        declared = inventory.declared_outputs(project)
        for key, output in project.document.outputs.items():
            if output.path and (output.kind == "table") == tables:
                copies = [path for path in output.download_paths if path not in declared]
                yield from (_target(("outputs", key), paths=[p]) for p in (output.path, *copies))

    return applies


MISSING = Code("output_missing", Status.FAILED, "The output is absent on one side.")
CHANGED = Code("output_semantically_changed", Status.FAILED, "The rebuilt output differs.")
UNCOMPARABLE = Code("normalize_error", Status.NOT_TESTABLE, "A version cannot be read to compare.")
_COMPARE_CODES = [MISSING, CHANGED, UNSUPPORTED, MISSING_ARGUMENT]
_COMPARE_ERRORS: dict[type[OmsError], Code] = {DatasetUnreadable: UNCOMPARABLE}


@check(
    "rerun.outputs_semantically_equal",
    FAMILY,
    applies=each_rebuilt(tables=False),
    codes=_COMPARE_CODES,
    errors=_COMPARE_ERRORS,
    needs=Request.RERUN,
)
def outputs_semantically_equal(project: Project, args: CompareArgs) -> Outcome:
    """The rebuilt output has the same values as the delivered one, in any row order.

    Limits: numbers may differ by a relative 1e-9, and vertices by a micrometre. A format that we
    cannot read by value passes on equal bytes, and is otherwise untested.
    """
    from oms_checks.datasets.compare.terms import Terms

    if not args.paths:
        return MISSING_ARGUMENT.found("no output was named", fix="give at least one in `paths`")
    terms, rebuilt = Terms(ignored_fields=frozenset(args.ignored_fields)), args.rebuilt
    outcomes = []
    for path in args.paths:
        project.path(path)
        names = sorted({*project.files(path), *rebuilt.files(path)}) or [path]
        found = [_compare(project, rebuilt, name, terms) for name in names]
        whole = [passed(f"{path} is reproduced: {len(names)} files")] if len(names) > 1 else []
        outcomes += [*whole, *found]
    outcome = most_urgent(outcomes)
    tolerance = {"relative": terms.relative, "absolute": terms.absolute, "metres": terms.metres}
    return replace(outcome, data={**outcome.data, "tolerance": tolerance})


@check(
    "rerun.tables_semantically_equal",
    FAMILY,
    applies=each_rebuilt(tables=True),
    codes=_COMPARE_CODES,
    errors=_COMPARE_ERRORS,
    needs=Request.RERUN,
)
def tables_semantically_equal(project: Project, args: CompareArgs) -> Outcome:
    """The same as `rerun.outputs_semantically_equal`, for a table or one of its downloads."""
    return outputs_semantically_equal(project, args)


def _compare(project: Project, rebuilt: Folder, name: str, terms: "Terms") -> Outcome:
    from oms_checks.datasets.compare import compare_files

    where = [Place(name)]
    if not rebuilt.is_file(name):
        fix = "have the pipeline write it, or remove it from outputs"
        return MISSING.found(f"the rerun did not write {name}", fix=fix, where=where)
    if not project.is_file(name):
        return MISSING.found(f"{name} was not delivered", fix="run the pipeline", where=where)
    digests = [
        {part: side.digest(part) for part in side.parts(name)} for side in (project, rebuilt)
    ]
    # The same words for equal bytes as for equal values: which it is can vary from run to run.
    same = passed(f"{name} is reproduced ({terms})")
    if digests[0] == digests[1]:
        return same
    try:
        difference = compare_files(project.file(name), rebuilt.file(name), normalise(name), terms)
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


class ReportRerunArgs(RerunArgs, ReportArgs):
    ignored_fields: tuple[str, ...] = ()


REPORT_CHANGED = Code("validation_evidence_changed", Status.FAILED, "The rebuilt report differs.")


@check(
    "rerun.validation_report_reproducible",
    FAMILY,
    applies=lambda project: [Target({"rerun_workspace": WORKSPACE, **report_arguments(project)})],
    codes=[REPORT_CHANGED],
    needs=Request.RERUN,
)
def validation_report_reproducible(project: Project, args: ReportRerunArgs) -> Outcome:
    """The rerun reports the same checks and evidence, apart from its id, times and digests."""
    from oms_checks.datasets.compare.documents import compare_documents
    from oms_checks.datasets.compare.terms import Terms

    reports = [records.read_report(side, args.report_path) for side in (project, args.rebuilt)]
    before, after = (_steady(report) for report in reports)
    if difference := compare_documents(
        before, after, Terms(ignored_fields=frozenset(args.ignored_fields))
    ):
        return REPORT_CHANGED.found(
            f"the rebuilt report differs: {difference.summary}",
            fix="run the pipeline again, and keep times and paths out of its checks",
            where=[reports[0].place],
            **difference.data,
        )
    return passed("the rerun's report has the same checks and evidence")


def _steady(report: records.Report) -> Json:
    checks: Json = {}
    for entry in report.checks:
        name = str(entry.get("id"))
        checks[f"{name} ({len(checks)})" if name in checks else name] = entry
    kept = {name: value for name, value in report.content.items() if name not in _VOLATILE}
    return kept | {"checks": checks}


class SourcesArgs(RerunArgs):
    paths: tuple[str, ...]


MUTATED = Code("source_mutated", Status.FAILED, "The pipeline changed or deleted an input.")
ADDED = Code("source_added", Status.WARNING, "The pipeline added a file to the inputs.")
NO_PATHS = Code("no_paths_declared", Status.NOT_TESTABLE, "No input was named.")


@check(
    "overrides.source_files_byte_identical",
    Dimension.OVERRIDES,
    applies=lambda p: [_target(paths=names)] if (names := inventory.immutable_files(p)) else [],
    codes=[MUTATED, ADDED, NO_PATHS],
    needs=Request.RERUN,
)
def source_files_byte_identical(project: Project, args: SourcesArgs) -> Outcome:
    """The rerun left every file in `data/source` and `data/overrides` as it found it."""
    if not args.paths:
        return NO_PATHS.found("no input was named", fix="give at least one in `paths`")
    copy = args.copy_after("preparation")
    changed = [n for n in args.paths if not copy.is_file(n) or copy.digest(n) != project.digest(n)]
    if changed := sorted({*changed, *(args.evidence or {}).get("mutated_source_files", [])}):
        shown = listing(inventory.named_with_source(project, name) for name in changed)
        fix = "write corrections as overrides and results as outputs, never over a source"
        return MUTATED.found(
            f"the rerun changed or deleted {shown}", fix=fix, where=map(Place, changed)
        )
    if added := sorted(
        set(inventory.immutable_files(copy)) - set(inventory.immutable_files(project))
    ):
        fix = "keep and pin what the pipeline downloads, and write the rest elsewhere"
        return ADDED.found(
            f"the rerun added {listing(added)}", fix=fix, where=map(Place, added[:20])
        )
    args.copy_after("canonical_execution")
    return passed(f"{plural(len(args.paths), 'input file')} unchanged by the rerun")
