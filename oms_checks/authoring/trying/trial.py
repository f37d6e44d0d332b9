"""Take a script through the stages of `oms try`, and write the `oms-try/v1` record."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from oms_checks.authoring.trying import roles, selection
from oms_checks.authoring.trying.adopting import FileLayout, adopt, display_path, init_command
from oms_checks.authoring.trying.copying import WorkingCopy, make_copy
from oms_checks.authoring.trying.failure import describe_failure
from oms_checks.authoring.trying.old_layers import drop_old_layers
from oms_checks.authoring.trying.running import ScriptRun, run_in_copy
from oms_checks.authoring.trying.starting import ScriptLaunch, plan_launch
from oms_checks.checks.rerun import hazards
from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import map_values
from oms_checks.core.records.authoring import TrialRecord
from oms_checks.core.secrets import Redactor, find_in_arguments
from oms_checks.core.text import listing, plural
from oms_checks.execution.watcher.events import Events
from oms_checks.execution.workspace import empty_workspace
from oms_checks.project import inventory
from oms_checks.project.folder import Project
from oms_checks.steps.explanation.search import use_hints
from oms_checks.steps.explanation.setting import Hints


@dataclass(frozen=True)
class TrialRequest:
    script: Path
    arguments: Sequence[str]
    python: str | None
    timeout_s: float
    watch: bool
    also_copy: Sequence[Path]
    keep: Path | None


def try_script(request: TrialRequest, announce: Callable[[], None]) -> TrialRecord:
    """`announce` is called once the script is known to be one that we can start."""
    _refuse_bad_paths(request)
    with empty_workspace() as scratch:
        start = plan_launch(request.script, request.arguments, request.python, scratch / "start")
        hide = inventory.redactor_for_runs(start.project).knowing(find_in_arguments(start.command))
        announce()
        progress.tell("copying the script's files")
        also = [path.parent.resolve() / path.name for path in map(Path.absolute, request.also_copy)]
        copy = make_copy(scratch / "copy", start.script, start.folder, start.mentions, also)
        progress.tell(f"running {request.script}")
        run = run_in_copy(start, copy, request.timeout_s, hide, watch=request.watch)
        record: Json = {
            "schema": "oms-try/v1",
            "script": str(request.script),
            "folder": display_path(start.folder),
            "returncode": run.finished.returncode,
            "seen_by": run.seen_by,
            "changed_outside": [
                display_path(path) for path in roles.whole_files(run.changed_outside)
            ],
            "sources": [],
            "intermediates": [],
            "outputs": [],
            "findings": [],
            "outputs_checked": [],
            "notes": [],
        }
        if run.finished.returncode == 0:
            progress.tell("checking what it wrote")
            record |= _examine_outputs(request, start, copy, run, scratch / "project", hide)
        else:
            record["outcome"] = "script_failed"
            record |= describe_failure(start, copy, run.finished, request.timeout_s)
        if request.python and not start.runs_on_python:
            record["notes"].append("--python does not choose a Python that this script starts")
        record["notes"] += _limitation_notes(start, copy, run)
        if run.events:
            record["watched"] = run.events.record()
            found = [*selection.hazards_seen(start.project, run.events), *record["findings"]]
            record["findings"], effects = selection.merge_effects_into_causes(found)
            record["notes"][:0] = effects
        record.setdefault("outcome", "findings" if record["findings"] else "no_findings")
        return cast(TrialRecord, hide.document(_replace_paths(record, {str(copy.root): ""})))


def _refuse_bad_paths(request: TrialRequest) -> None:
    if missing := [path for path in request.also_copy if not path.exists()]:
        raise OmsError(f"{missing[0]} does not exist", fix="give --copy a file or a folder")
    if request.python and "/" in request.python and Path(request.python).is_dir():
        fix = f"give --python the program, such as {Path(request.python, 'bin', 'python')}"
        raise OmsError(f"{request.python} is a folder", fix=fix)
    if request.keep and request.keep.exists() and any(request.keep.iterdir()):
        raise OmsError(f"{request.keep} is not empty", fix="give --keep a new folder")


def _examine_outputs(
    request: TrialRequest,
    start: ScriptLaunch,
    copy: WorkingCopy,
    run: ScriptRun,
    root: Path,
    hide: Redactor,
) -> Json:
    def name(path: Path) -> str:
        return display_path(copy.original(path))

    notes = []
    for path in run.written:
        is_geopackage = path.suffix.lower() == ".gpkg"
        if (
            copy.is_copy(path)
            and is_geopackage
            and (old := drop_old_layers(path, copy.original(path)))
        ):
            layers = f"the layers of {name(path)} that this run did not write"
            notes.append(f"we left out {layers}: {listing(old)}")
    found = roles.assign(run.read, run.written, run.read_back)
    notes += [f"we could not read {name(path)}: {why}" for path, why in found.unreadable.items()]
    if found.surplus:
        notes.append(f"we check only the first {roles.MOST_OUTPUTS} outputs")
    unread = [x for x in found.unreadable if any(new.is_relative_to(x) for new in run.written)]
    record: Json = {
        "sources": list(map(name, found.sources)),
        "intermediates": list(map(name, found.intermediates)),
        "outputs": list(map(name, [*found.outputs, *unread, *found.surplus])),
        "notes": notes,
    }
    if not found.outputs:
        return record | {
            "outcome": "nothing_written",
            "error": "the script wrote no file that we can examine",
            "fix": "have it write its result to a file, even if an earlier run has left one",
        }
    layout = FileLayout(start, copy, found)
    project = adopt(layout, request.keep or root, request.python, hide)
    outputs = {inside: found.outputs[path] for path, inside in layout.output_names().items()}
    if run.events:
        use_hints(project, Hints.of(run.events))
    sources = [layer for layers in found.sources.values() for layer in layers]
    examined = selection.examine(project, sources, outputs)
    own_names = {inside: name(path) for path, inside in layout.output_names().items()}
    own_names |= dict(zip(_pinned_paths(project), map(name, found.sources), strict=True))
    record |= _replace_paths(vars(examined), own_names)
    record["notes"] = list(dict.fromkeys([*notes, *record["notes"]]))
    if obstacle := _obstacle_to_init(layout, run):
        record["no_init"] = obstacle
    else:
        record["init"] = init_command(layout, request.python)
        files = (*found.sources, *found.outputs)
        if fixed := [display_path(path) for path in files if not path.is_relative_to(copy.root)]:
            record["notes"].append(
                f"it opens {listing(fixed, most=3)} by an absolute path; "
                "a project needs relative ones to pass `oms verify --rerun`"
            )
    return record | ({"kept": str(request.keep)} if request.keep else {})


def _pinned_paths(project: Project) -> list[str]:
    """The pinned copy of each source file, in the order in which they were given."""
    return list(dict.fromkeys(str(item.local_path) for item in project.document.sources.values()))


def _obstacle_to_init(layout: FileLayout, run: ScriptRun) -> str | None:
    if not layout.roles.sources:
        return "a project needs a source, so have the script read its data from a file"
    if changed := [display_path(path) for path in run.overwritten if path in layout.roles.sources]:
        return f"a project never changes a source, so write to another file than {listing(changed)}"
    if not any(map(layout.name, layout.roles.outputs)):
        return "a project holds its outputs, so have the script write them by a relative path"
    return None


def _limitation_notes(start: ScriptLaunch, copy: WorkingCopy, run: ScriptRun) -> Iterator[str]:
    """Notes on what we could not see of the run."""
    if run.events is None:
        yield "its calls were not watched, because of --no-watch"
    elif _is_partial(run.events) and run.finished.returncode == 0:
        yield hazards.scope(run.events)
    if "names" in run.seen_by:
        yield "we could not see all that it opened, so the files that it names count as its sources"
    if "strace" not in run.seen_by:
        yield "without strace, a file that it opened by an absolute path may have gone unseen"
    if left := [os.path.relpath(path, start.folder) for path in copy.left_out]:
        yield (
            f"the copy lacks {plural(len(left), 'file')} that the script does not name "
            f"({listing(left, most=3)}); --copy adds one"
        )


def _is_partial(events: Events) -> bool:
    is_unknown = not all(library.known for library in events.libraries)
    return is_unknown or events.cut_short or bool(events.unexamined) or not events.calls


def _replace_paths(value: Any, names: dict[str, str]) -> Any:
    """Each name is replaced where it is a whole path, or the start of one."""
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./-])(?:{any_name})(?!\w)")
    return map_values(value, lambda text: pattern.sub(lambda found: names[found[0]], text), str)
