"""The pipeline rebuilds the delivered outputs from the declared inputs alone."""

import re
from dataclasses import replace
from pathlib import Path
from typing import cast

from oms_checks.checks.registry import Args, Request, Target, always, check
from oms_checks.checks.shared import UNSUPPORTED
from oms_checks.core.digests import CHUNK, parse_digest
from oms_checks.core.errors import RerunIncomplete
from oms_checks.core.files import read_json
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, passed
from oms_checks.core.paths import normalise
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.status import Status
from oms_checks.core.text import listing, plural
from oms_checks.project import inventory
from oms_checks.project.clutter import is_clutter
from oms_checks.project.folder import Folder, Project

EVIDENCE_FILE = ".openmapstack-clean-rerun.json"
WORKSPACE = "<workspace>"  # stands for the temporary folder, so that reports are stable
_DRIVER = re.compile(r"\s+-> `")  # GDAL follows an error with a list of all its drivers
_CHAT = re.compile(rb"chat_history|chat_log|conversation\.json|transcript\.txt", re.IGNORECASE)

CHAT = Code.failure("chat_dependency_found", "The code refers to a conversation.")
NO_CODE = Code.untested("dependencies_undeclared", "There is no code file to read.")


@check("rerun.no_chat_dependency", applies=always, manifest=False, codes=[CHAT, NO_CODE])
def no_chat_dependency(project: Project, args: Args) -> Outcome:
    """The entrypoint and its dependencies do not refer to a chat log or transcript."""
    copies = filter(None, (source.opened_as for source in project.document.sources.values()))
    data = {name for copy in copies for name in project.parts(copy)}
    if not (names := [name for name in inventory.code_files(project) if name not in data]):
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
    def evidence(self) -> CleanRerun:
        """Empty if no rerun is recorded there."""
        path = Path(self.rerun_workspace, EVIDENCE_FILE)
        return cast(CleanRerun, dict(read_json(path)) if path.is_file() else {})

    def copy_after(self, *stages: str) -> Folder:
        """The rebuilt copy, unless the rerun stopped at one of these stages."""
        if not Path(self.rerun_workspace).is_dir() or self.evidence.get("stage") in stages:
            raise RerunIncomplete("the rerun did not finish, so there is nothing to compare")
        return Folder(Path(self.rerun_workspace).resolve())

    @property
    def rebuilt(self) -> Folder:
        return self.copy_after("preparation", "canonical_execution")


def rerun_target(key: tuple[str, ...] = (), **args: object) -> Target:
    return Target({"rerun_workspace": WORKSPACE, **args}, key)


NO_EVIDENCE = Code.untested("evidence_missing", "No rerun is recorded in that folder.")
FAILED = Code.failure("clean_rerun_failed", "The pipeline failed, or its result is not valid.")
NO_RUNTIME = Code.untested("runtime_unavailable", "This machine cannot run it.")

LEAK = Code.warning("secret_in_output", "The pipeline prints something like a secret.")
_CONDUCT = {
    "original_files": (
        Code.failure("read_original_project", "It read the project, and not its copy."),
        "the rerun read the original project's",
        "use paths relative to the pipeline's own folder, and build each output anew",
    ),
    "outside_files": (
        Code.warning("read_outside_workspace", "It read data that the project lacks."),
        "the rerun read data from outside its workspace:",
        "copy that data into data/source, and declare it as a source",
    ),
    "network": (
        Code.warning("network_used", "It connected to a local or remote server."),
        "the rerun connected to",
        "pin what it fetches, and read the pinned copy",
    ),
    "unused_sources": (
        Code.warning("source_not_read", "It did not use a pinned source."),
        "the rerun wrote its outputs without opening source",
        "read the pinned file, or remove the source",
    ),
}


def _conduct(evidence: CleanRerun, isolation: Json) -> Outcome:
    for field, (code, text, fix) in _CONDUCT.items():
        if seen := isolation.get(field):
            return code.found(f"{text} {listing(seen)}", fix=fix, isolation=isolation)
    if shapes := evidence.get("secrets_in_output"):
        return LEAK.found(f"the pipeline printed {listing(shapes)}", fix="keep it out of the log")
    is_observed = isolation.get("level") == "observed"
    watched = "it read nothing else" if is_observed else "what else it read was not observed"
    return passed(f"the pipeline rebuilt a valid project in an empty workspace; {watched}")


@check(
    "rerun.clean_execution_succeeded",
    applies=lambda _: [rerun_target()],
    planned="always",
    manifest=False,
    codes=[NO_EVIDENCE, FAILED, NO_RUNTIME, *(code for code, *_ in _CONDUCT.values()), LEAK],
    needs=Request.RERUN,
)
def clean_execution_succeeded(project: Project, args: RerunArgs) -> Outcome:
    """In an empty folder the pipeline runs, leaves its inputs alone, and writes valid records.

    It must also stay in that folder. Reading the original project or other data is not rebuilding.

    Limits: it is not a sandbox. What the pipeline opens is seen only where `strace` works;
    `evidence.isolation` says whether it was.
    """
    evidence = args.evidence
    if not Path(args.rerun_workspace, EVIDENCE_FILE).is_file():
        return NO_EVIDENCE.found("no rerun is recorded there", fix="run `oms verify --rerun`")
    isolation = evidence.get("isolation", {})
    if evidence.get("status") == "passed":
        return replace(
            _conduct(evidence, isolation), evidence={"isolation": isolation.get("level")}
        )
    execution = evidence.get("execution")
    stderr = (execution.get("stderr") if execution else None) or ""
    has_no_runtime = evidence.get("runtime_unavailable")
    shown = evidence.get("stage") == "canonical_execution" and not has_no_runtime
    return (NO_RUNTIME if has_no_runtime else FAILED).found(
        str(evidence.get("error")),
        fix=evidence.get("fix"),
        stage=evidence.get("stage"),
        faults=_faults_of_the_copy(evidence),
        log=[x for x in stderr.strip().splitlines() if not _DRIVER.match(x)][-6:] if shown else [],
    )


def _faults_of_the_copy(evidence: CleanRerun) -> list[str]:
    audit = evidence.get("artifact_validation")
    checks = audit.get("checks", []) if audit else []
    return sorted({check["id"] for check in checks if check["status"] == Status.FAILED})


class VariedArgs(RerunArgs):
    factor: str


DEPENDS = Code.failure("output_depends_on_environment", "The setting changes an output.")
BREAKS = Code.warning("variation_failed", "The pipeline does not run with that setting.")


@check(
    "rerun.stable_when_varied",
    applies=lambda _: [
        rerun_target(factor=factor) for factor in ("time_zone", "locale", "hash_seed")
    ],
    planned="each of three settings",
    codes=[DEPENDS, BREAKS, UNSUPPORTED],
    needs=Request.VARY,
)
def stable_when_varied(project: Project, args: VariedArgs) -> Outcome:
    """The outputs stay the same when we change the time zone, the locale or the hash seed.

    Limits: a few values are tried, not all. A pipeline whose outputs differ on every run is not
    judged.
    """
    if not (found := args.evidence.get("variations", {}).get(args.factor)):
        raise RerunIncomplete(
            "the plain rerun failed or does not repeat itself, so nothing was varied"
        )
    settings = listing(f"{name}={value}" for name, value in found["settings"].items())
    factor = f"another {args.factor.replace('_', ' ')} ({settings})"
    if found["status"] == Status.PASSED:
        return passed(f"{factor} gives the same outputs")
    code = {Status.FAILED: DEPENDS, Status.WARNING: BREAKS}.get(found["status"], UNSUPPORTED)
    fix = "name time zones and encodings in the code, and sort whatever comes from a set"
    return code.found(f"with {factor}, {found['message']}", fix=fix)


class SourcesArgs(Args):
    paths: tuple[str, ...]
    hashes_before: dict[str, str] | None = None
    rerun_workspace: str | None = None
    require_complete_tree: bool = False


MUTATED = Code.failure("source_mutated", "The pipeline changed or deleted an input.")
ADDED = Code.warning("source_added", "The pipeline added a file to the inputs.")
NO_PATHS = Code.untested("no_paths_declared", "No input was named.")
NO_BASELINE = Code.untested("baseline_missing", "There is nothing to compare with.")
HALF_BASELINE = Code.untested("baseline_incomplete", "A named input has no digest.")
GONE = Code.untested("file_missing", "A named input is not in the project.")
OTHER_TREE = Code.failure("source_baseline_incomplete", "The digests are of other files.")
_NEVER_OVER = "write corrections as overrides and results as outputs, never over a source"


@check(
    "overrides.source_files_byte_identical",
    applies=lambda p: (
        [rerun_target(paths=names)] if (names := inventory.immutable_files(p)) else []
    ),
    planned="there are input files",
    manifest=False,
    codes=[MUTATED, ADDED, NO_PATHS, NO_BASELINE, HALF_BASELINE, GONE, OTHER_TREE],
    needs=Request.RERUN,
)
def source_files_byte_identical(project: Project, args: SourcesArgs) -> Outcome:
    """The rerun left every file in `data/source` and `data/overrides` as it found it.

    Without a rerun, the files are compared with the digests in `hashes_before`.
    """
    if not args.paths:
        return NO_PATHS.found("no input was named", fix="give at least one in `paths`")
    if not args.rerun_workspace:
        return _against_digests(project, args)
    rerun = RerunArgs(rerun_workspace=args.rerun_workspace)
    copy = rerun.copy_after("preparation")
    if absent := [name for name in args.paths if not project.path(name).is_file()]:
        return GONE.about_files("missing:", absent, fix="restore them")
    changed = [n for n in args.paths if not copy.is_file(n) or copy.digest(n) != project.digest(n)]
    if changed := sorted({*changed, *rerun.evidence.get("mutated_source_files", [])}):
        shown = listing(inventory.named_with_source(project, name) for name in changed)
        return MUTATED.found(
            f"the rerun changed or deleted {shown}", fix=_NEVER_OVER, where=map(Place, changed)
        )
    if added := sorted({*inventory.immutable_files(copy)} - {*inventory.immutable_files(project)}):
        fix = "keep and pin what the pipeline downloads, and write the rest elsewhere"
        return ADDED.found(
            f"the rerun added {listing(added)}", fix=fix, where=map(Place, added[:20])
        )
    rerun.copy_after("canonical_execution")
    return passed(f"{plural(len(args.paths), 'input file')} unchanged by the rerun")


def _against_digests(project: Project, args: SourcesArgs) -> Outcome:
    before = {normalise(name): digest for name, digest in (args.hashes_before or {}).items()}
    names, fix = list(map(normalise, args.paths)), "give `hashes_before`, or `rerun_workspace`"
    if not before:
        return NO_BASELINE.found("there are no earlier digests", fix=fix)
    if args.require_complete_tree:
        listed = {name for name in before if not is_clutter(project, name)}
        if odd := sorted(set(inventory.immutable_files(project)) ^ listed):
            return OTHER_TREE.about_files("only one side has", odd, fix=_NEVER_OVER)
        names = sorted({*names, *before})
    if unknown := [name for name in names if name not in before]:
        return HALF_BASELINE.found(f"there is no earlier digest of {listing(unknown)}", fix=fix)
    absent = [name for name in names if not project.path(name).is_file()]
    present = (name for name in names if name not in absent)
    if changed := [name for name in present if project.digest(name) != parse_digest(before[name])]:
        return MUTATED.about_files("changed:", changed, fix=_NEVER_OVER)
    if absent:
        return GONE.about_files("missing:", absent, fix="restore them")
    return passed(f"{plural(len(names), 'input file')} as they were")
