"""See which files a pipeline opens and which addresses it connects to, where `strace` works.

Native readers such as GDAL and Arrow are invisible to Python's audit hooks, so this watches system
calls. It observes and does not prevent, and it is meant for mistakes, not for a hostile pipeline.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from oms_checks.core.environments import is_environment
from oms_checks.core.findings import Json
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.scratch import held_folder
from oms_checks.datasets.formats import READABLE, Format, by_name, identify
from oms_checks.execution.sockets import Connections, unescape
from oms_checks.project import inventory
from oms_checks.project.folder import Project

_OPTIONS = (
    *("-f", "-qq", "-ttt", "-y", "-xx", "--seccomp-bpf", "-e", "signal=none"),
    *("-e", "trace=?open,openat,?openat2,close,connect,bind,getsockname,execve"),
    *("-e", "status=successful,failed"),
)
_OPENED = re.compile(r" (\d+\.\d+) open.*?(O_[A-Z_|]+).* = \d+<((?:\\x..)+)>")
_CLOSED = re.compile(r" close\(\d+<((?:\\x..)+)>")
_STARTED = re.compile(r' execve\("((?:\\x..)+)".* = 0$')
_DATA = re.compile(
    r"\.(pkl|pickle|feather|arrow|sqlite|db|duckdb|zip|nc|npy|npz|la[sz]|pbf|gml|kml|rds|dbf|txt)$"
)
_SOFTWARE = re.compile(
    r"/(site-packages|dist-packages|node_modules|lib(64)?/(python[\d.]*|R)|share/(proj|gdal|uv)|matplotlib|fontconfig)/"
)
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/lib/", "/lib64/", "/run/")


@cache
def _strace() -> str | None:
    """Containers and hardened systems often forbid tracing, so try it."""
    if program := shutil.which("strace"):
        with suppress(OSError, subprocess.SubprocessError):
            trial = [program, *_OPTIONS, "-o", os.devnull, "true"]
            if not subprocess.run(trial, capture_output=True, timeout=20).returncode:
                return program
    return None


class Watch:
    def __init__(self, project: Project, workspace: Path, log: Path) -> None:
        self.project, self.workspace, self.log = project, workspace, log
        self.started = time.time()
        self.written: list[str] = []  # the files that it opened for writing, once it has ended
        self.programs: list[str] = []  # the names of those that it started, likewise
        self._is_environment = cache(is_environment)
        self.outputs = {str(workspace / name) for name in inventory.declared_outputs(project)}

    def wrapped(self, command: list[str]) -> list[str]:
        """With -D the pipeline stays our own child, so its exit code and its end are as without."""
        if program := _strace():
            return [program, "-D", *_OPTIONS, "-o", str(self.log), "--", *command]
        return command

    def findings(self, sources: Mapping[str, str | None] | None = None) -> Json:
        """`sources` names the files that should be read; by default, the pinned ones."""
        if sources is None:
            declared = self.project.document.sources.items()
            sources = {key: item.opened_as or item.local_path for key, item in declared}
        if not self.log.is_file():
            return {"level": "none"}
        first_read: dict[str, float] = {}
        last_written: dict[str, float] = {}
        connections = Connections()
        streamed: set[str] = set()  # first read while an output was open for writing
        writing: set[str] = set()
        with self.log.open(errors="replace") as lines:
            for line in lines:
                if (found := _OPENED.search(line)) and not re.search("DIRECTORY|PATH", found[2]):
                    path, when = unescape(found[3]), float(found[1])
                    if "RDONLY" not in found[2]:
                        last_written[path] = when
                        writing.add(path)
                    if not re.search("WRONLY|TRUNC|EXCL", found[2]):
                        if path not in first_read and writing & self.outputs:
                            streamed.add(path)
                        first_read.setdefault(path, when)
                elif found := _CLOSED.search(line):
                    writing.discard(unescape(found[1]))
                elif found := _STARTED.search(line):
                    self.programs.append(Path(unescape(found[1])).name)
                else:
                    connections.note(line)
        written = (path for path in last_written if not path.startswith(_SYSTEM))
        self.written = [path for path in written if not self._is_software(path)]
        outside = (path for path in first_read if not path.startswith(f"{self.workspace}/"))
        foreign = sorted(path for path in outside if not self._is_software(path))
        root = f"{self.project.root}/"
        elsewhere = (path for path in foreign if not path.startswith(root))
        seen = {
            "original_files": [x.removeprefix(root) for x in foreign if x.startswith(root)],
            "outside_files": list(filter(self._is_old_data, elsewhere)),
            "network": connections.to_others(),
            "unused_sources": list(self._unused(sources, first_read, last_written, streamed)),
        }
        return {"level": "observed", **{name: found[:50] for name, found in seen.items() if found}}

    def _is_software(self, name: str) -> bool:
        """The folders that hold the project itself do not count, whatever they are."""
        root, own = self.project.root, f"{self.project.root}/"
        if _SOFTWARE.search(f"/{name.removeprefix(own)}"):
            return True
        above = (folder for folder in Path(name).parents if not root.is_relative_to(folder))
        return any(map(self._is_environment, above))

    def _is_old_data(self, name: str) -> bool:
        path = Path(name)
        with suppress(OSError):
            is_old = path.is_file() and path.stat().st_mtime <= self.started
            if name.startswith(_SYSTEM) or not is_old:
                return False
            kinds = {by_name(name), identify(path)} & {*READABLE, Format.RASTER, Format.SPREADSHEET}
            is_setting = "/." in name and kinds <= {Format.JSON, Format.CSV}
            return not is_setting and bool(kinds or _DATA.search(name.lower()))
        return False

    def _unused(
        self,
        sources: Mapping[str, str | None],
        first_read: dict[str, float],
        last_written: dict[str, float],
        streamed: set[str],
    ) -> Iterator[str]:
        """Every pipeline hashes its sources, so only opens before the last output count."""
        ends = [path.stat().st_mtime for path in map(Path, self.outputs) if path.is_file()]
        for output in self.outputs:
            ends += [when for path, when in last_written.items() if is_within(path, output)]
        finished = max(ends, default=None)
        for key, name in sources.items():
            if name and finished:
                source = str(self.workspace / normalise(name))
                read = [path for path in first_read if is_within(path, source)]
                if all(first_read[path] > finished and path not in streamed for path in read):
                    yield key


@contextmanager
def watching(project: Project, workspace: Path) -> Iterator[Watch]:
    with held_folder("watch") as folder:
        yield Watch(project, workspace, Path(folder, "calls"))
