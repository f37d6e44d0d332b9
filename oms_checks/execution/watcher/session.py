"""Prepare the environment in which each Python of a pipeline loads the watcher."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oms_checks.core.scratch import held_folder
from oms_checks.core.secrets import Redactor
from oms_checks.execution.process import CompletedProcess
from oms_checks.execution.watcher.events import Events, parse
from oms_checks.execution.watcher.printed import printed_hazards
from oms_checks.project.folder import Project

_MOST_BYTES = 16 * 2**20

# Python imports this at its start. It loads the probe, and then the module whose place it took.
_SITECUSTOMIZE = """\
import sys

sys.path[:] = [entry for entry in sys.path if entry != {folder!a}]
if sys.version_info >= (3, 8) and "_oms_probe" not in sys.modules:
    try:
        import importlib.util

        spec = importlib.util.spec_from_file_location("_oms_probe", {probe!a})
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
        sys.modules[spec.name].start({log!a}, {root!a})
    except Exception:
        pass
if __name__ == "sitecustomize" and sys.version_info >= (3,):
    del sys.modules[__name__]
    import sitecustomize  # if there is none, Python passes over the error
"""


@dataclass(frozen=True)
class WatchSession:
    environment: dict[str, str]  # to run the pipeline with
    log: Path

    def events(self, hide: Redactor) -> Events:
        """What has been seen so far. Ask before the session ends."""
        try:
            with self.log.open("rb") as stream:
                events = parse(stream.read(_MOST_BYTES).splitlines(), hide)
                return events.model_copy(update={"cut_short": True}) if stream.read(1) else events
        except OSError:  # the pipeline removed it
            return Events()


@contextmanager
def watched(root: Path, environment: Mapping[str, str]) -> Iterator[WatchSession]:
    """`root` is the folder whose code counts as the project's own."""
    with held_folder("events") as folder:
        log = folder / "events.jsonl"
        log.touch()
        probe = Path(__file__).with_name("probe") / "__init__.py"
        names = {"folder": folder, "probe": probe, "log": log, "root": root.resolve()}
        text = _SITECUSTOMIZE.format(**{name: str(path) for name, path in names.items()})
        (folder / "sitecustomize.py").write_text(text, "ascii")
        path = os.pathsep.join(filter(None, [str(folder), environment.get("PYTHONPATH")]))
        yield WatchSession({**environment, "PYTHONPATH": path}, log)


def read_events(
    project: Project,
    session: WatchSession,
    done: CompletedProcess,
    hide: Redactor,
    programs: Sequence[str] = (),
) -> Events:
    """The events of a finished run, with the warnings that it printed.

    `programs` are those that were seen from outside. They count only if no Python call was seen.
    """
    events = session.events(hide)
    script = project.document.runtime.implementation.pipeline or project.manifest.name
    printed = printed_hazards(f"{done.stdout}\n{done.stderr}", script)
    commands = {*events.commands, *map(hide.text, () if events.calls else programs)}
    return events.model_copy(
        update={"hazards": [*events.hazards, *printed], "commands": sorted(commands)[:50]}
    )
