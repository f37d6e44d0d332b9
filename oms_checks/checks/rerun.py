"""The pipeline rebuilds the delivered outputs from the declared inputs alone."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Args, Request, Target, always, check
from oms_checks.checks.shared import UNSUPPORTED
from oms_checks.core.digests import CHUNK
from oms_checks.core.errors import RerunIncomplete
from oms_checks.core.files import read_json
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, passed
from oms_checks.core.status import Dimension, Status
from oms_checks.core.text import listing, plural
from oms_checks.project import inventory
from oms_checks.project.folder import Folder, Project

if TYPE_CHECKING:
    pass

FAMILY = Dimension.RERUN
EVIDENCE_FILE = ".openmapstack-clean-rerun.json"
WORKSPACE = "<workspace>"  # stands for the temporary folder, so that reports are stable
_CHAT = re.compile(rb"chat_history|chat_log|conversation\.json|transcript\.txt", re.IGNORECASE)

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


def rerun_target(key: tuple[str, ...] = (), **args: object) -> Target:
    return Target({"rerun_workspace": WORKSPACE, **args}, key)


NO_EVIDENCE = Code("evidence_missing", Status.NOT_TESTABLE, "No rerun is recorded in that folder.")
FAILED = Code(
    "clean_rerun_failed", Status.FAILED, "The pipeline failed, or its result is not valid."
)
NO_RUNTIME = Code("runtime_unavailable", Status.NOT_TESTABLE, "This machine cannot run it.")

LEAK = Code("secret_in_output", Status.WARNING, "The pipeline prints something like a secret.")
_CONDUCT = {
    "original_files": (
        Code("read_original_project", Status.FAILED, "It read the project, and not its copy."),
        "the rerun read the original project's",
        "use paths relative to the pipeline's own folder, and build each output anew",
    ),
    "outside_files": (
        Code("read_outside_workspace", Status.WARNING, "It read data that the project lacks."),
        "the rerun read data from outside its workspace:",
        "copy that data into data/source, and declare it as a source",
    ),
    "network": (
        Code("network_used", Status.WARNING, "It connected to the network."),
        "the rerun connected to",
        "pin what it fetches, and read the pinned copy",
    ),
    "unused_sources": (
        Code("source_not_read", Status.WARNING, "A pinned source had no part in the outputs."),
        "the rerun wrote its outputs without opening source",
        "read the pinned file, or remove the source",
    ),
}


def _conduct(evidence: Json, isolation: Json) -> Outcome:
    for field, (code, text, fix) in _CONDUCT.items():
        if seen := isolation.get(field):
            return code.found(f"{text} {listing(seen)}", fix=fix, isolation=isolation)
    if shapes := evidence.get("secrets_in_output"):
        return LEAK.found(f"the pipeline printed {listing(shapes)}", fix="keep it out of the log")
    watched = (
        "it read nothing else"
        if isolation.get("level") == "observed"
        else "what else it read was not observed"
    )
    return passed(f"the pipeline rebuilt a valid project in an empty workspace; {watched}")


@check(
    "rerun.clean_execution_succeeded",
    FAMILY,
    applies=lambda _: [rerun_target()],
    codes=[NO_EVIDENCE, FAILED, NO_RUNTIME, *(code for code, *_ in _CONDUCT.values()), LEAK],
    needs=Request.RERUN,
)
def clean_execution_succeeded(project: Project, args: RerunArgs) -> Outcome:
    """In an empty folder the pipeline runs, leaves its inputs alone, and writes valid records.

    It must also keep to its workspace: reading the original project or other data is no rebuild.

    Limits: it is not a sandbox. What the pipeline opens is seen only where `strace` works;
    `evidence.isolation` says whether it was.
    """
    if (evidence := args.evidence) is None:
        return NO_EVIDENCE.found("no rerun is recorded there", fix="run `oms verify --rerun`")
    isolation = evidence.get("isolation", {})
    if evidence.get("status") == "passed":
        return replace(
            _conduct(evidence, isolation), evidence={"isolation": isolation.get("level")}
        )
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


class VariedArgs(RerunArgs):
    factor: str


DEPENDS = Code("output_depends_on_environment", Status.FAILED, "The setting changes an output.")
BREAKS = Code("variation_failed", Status.WARNING, "The pipeline does not run with that setting.")


@check(
    "rerun.stable_when_varied",
    FAMILY,
    applies=lambda _: [
        rerun_target(factor=factor) for factor in ("time_zone", "locale", "hash_seed")
    ],
    codes=[DEPENDS, BREAKS, UNSUPPORTED],
    needs=Request.VARY,
)
def stable_when_varied(project: Project, args: VariedArgs) -> Outcome:
    """Another time zone, locale or hash seed, each by itself, gives the same outputs.

    Limits: a few values are tried, not all. A pipeline that differs from itself is not judged.
    """
    if not (found := (args.evidence or {}).get("variations", {}).get(args.factor)):
        raise RerunIncomplete(
            "the plain rerun failed or does not repeat itself, so nothing was varied"
        )
    factor = (
        f"another {args.factor.replace('_', ' ')} "
        f"({listing(f'{k}={v}' for k, v in found['settings'].items())})"
    )
    if found["status"] == Status.PASSED:
        return passed(f"{factor} gives the same outputs")
    code = {Status.FAILED: DEPENDS, Status.WARNING: BREAKS}.get(found["status"], UNSUPPORTED)
    fix = "name time zones and encodings in the code, and sort whatever comes from a set"
    return code.found(f"with {factor}, {found['message']}", fix=fix)


class SourcesArgs(RerunArgs):
    paths: tuple[str, ...]


MUTATED = Code("source_mutated", Status.FAILED, "The pipeline changed or deleted an input.")
ADDED = Code("source_added", Status.WARNING, "The pipeline added a file to the inputs.")
NO_PATHS = Code("no_paths_declared", Status.NOT_TESTABLE, "No input was named.")


@check(
    "overrides.source_files_byte_identical",
    Dimension.OVERRIDES,
    applies=lambda p: (
        [rerun_target(paths=names)] if (names := inventory.immutable_files(p)) else []
    ),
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
