"""Whether a run was really of its arm: the right model, and the right skill or none."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from oms_checks.authoring.skill_snapshots import MANIFEST
from oms_checks.authoring.skills import ENTRYPOINT
from oms_checks.core.records.bench import Arm, Design
from oms_checks.core.text import listing
from oms_checks.evaluation.bench.grading import Exclusion, TrialOutcome
from oms_checks.evaluation.bench.runs import BenchmarkRun

_LEAST_DISTINCTIVE_BYTES = 64  # a shorter file could be anyone's


def exclusion(
    run: BenchmarkRun, design: Design, name: str, folders: Mapping[str, Path]
) -> Exclusion | None:
    """`folders` are the skill snapshots, by arm."""
    if run.never_started:
        return None
    own, every = design["skill_files"][name], design["skill_files"].values()
    if faults := list(_other_model(run, design["arms"][name])):
        return TrialOutcome.SETUP_FAILURE, f"it is not a run of arm {name}: {listing(faults)}"
    foreign = {digest for files in every for digest in files.values()} - set(own.values())
    paths = [str(path) for path in folders.values() if path != folders.get(name)]
    if not own:
        paths += [f"/{ENTRYPOINT}", *(file for files in every for file in files if "/" in file)]
    if traces := list(_traces(run, foreign, paths, has_skill=bool(own))):
        text = listing(traces, most=3, separator="; ")
        return TrialOutcome.CONTAMINATED, f"arm {name} had a skill that is not its own: {text}"
    if own and (faults := _snapshot_differences(run, own)):
        reason = f"its skill is not the frozen snapshot: {listing(faults)}"
        return TrialOutcome.SETUP_FAILURE, reason
    return None


def _other_model(run: BenchmarkRun, arm: Arm) -> Iterator[str]:
    usage, model = run.manifest.token_usage, arm["model"]
    names = {model["id"], model["revision"], f"{model['id']}-{model['revision']}"}
    for text in {str(x) for x in (run.manifest.agent.get("model"), usage and usage.model) if x}:
        if model["id"] and text.removeprefix(f"{model['provider']}/") not in names:
            yield f"model.id is {text!r}, not {model['id']!r}"
    effort, wanted = usage and usage.reasoning_effort, arm["sampling"]["reasoning"]
    if effort and wanted and effort != wanted:
        yield f"sampling.reasoning is {effort!r}, not {wanted!r}"


def _traces(
    run: BenchmarkRun, foreign: set[str], paths: list[str], *, has_skill: bool
) -> Iterator[str]:
    for name in run.files:
        is_telling = run.folder.file(name).stat().st_size >= _LEAST_DISTINCTIVE_BYTES
        if is_telling and run.folder.digest(name) in foreign:
            yield f"{name} is one of its files"
    if seen := run.mention(paths):
        yield f"its audit trail names {seen}"
    for name in set(run.folder.files(".")) - set(run.files):  # links that leave the run
        link = run.folder.root / name
        target = link.resolve() / (ENTRYPOINT if (link / ENTRYPOINT).exists() else "")
        if any(path in str(target) for path in paths):
            yield f"{name} is a link to it"
    if not has_skill:
        yield from (f"the run holds {x}" for x in run.own_files if x.endswith(f"/{ENTRYPOINT}"))
        if listed := run.manifest.agent.get("skills"):
            yield f"the harness lists the skills {listed}"


def _snapshot_differences(run: BenchmarkRun, wanted: dict[str, str]) -> list[str]:
    """The workspace must hold one copy of the snapshot, and no other skill."""
    inside = [name for name in run.own_files if name.startswith("workspace/")]
    entries = [name for name in wanted if PurePosixPath(name).name == ENTRYPOINT]
    roots = {n.removesuffix(e) for n in inside for e in entries[:1] if n.endswith(f"/{e}")}
    if not roots:
        return [f"the workspace has no {entries[0] if entries else ENTRYPOINT}"]
    faults = []
    for root in sorted(roots):
        held = {name.removeprefix(root): name for name in inside if name.startswith(root)}
        faults += [f"{root}{name} is missing" for name in wanted if name not in held]
        for short, name in held.items():
            if short in wanted and wanted[short] != run.folder.digest(name):
                faults.append(f"{name} differs")
        for short, name in held.items():
            is_expected = short in (*wanted, MANIFEST) or "__pycache__" in short
            if not is_expected and root != "workspace/":
                faults.append(f"{name} is extra")
    others = (n for n in inside if n.endswith(f"/{ENTRYPOINT}") and not n.startswith(tuple(roots)))
    return faults + [f"{name} is another skill" for name in others]
