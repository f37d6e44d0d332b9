"""Build the Python environment that a project's requirements file describes, and keep it."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from oms_checks.core import progress
from oms_checks.core.digests import bytes_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.project import inventory
from oms_checks.project.folder import Project

_READY = "oms-ready"  # written last, so that a build that broke off is never used
_LOG_LINES = 6


def built_python(project: Project) -> str | None:
    """The interpreter of the project's environment, if that has been built."""
    if not project.is_file(project.document.runtime.implementation.requirements):
        return None
    folder = _folder(project)
    return str(_python_in(folder)) if (folder / _READY).exists() else None


def build_environment(project: Project) -> str:
    """Its interpreter. One that was built before is brought up to date."""
    from filelock import FileLock

    requirements, folder = _requirements(project), _folder(project)
    python = str(_python_in(folder))
    progress.tell(f"installing {requirements}")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            (folder / _READY).unlink(missing_ok=True)
            options = ("--no-project", "--allow-existing", "--python", sys.executable)
            _uv(project, "venv", *options, str(folder))
            wanted = ("--requirements", f"./{requirements}", *_kernel(project))
            _uv(project, "pip", "install", "--python", python, *wanted)
            if _uses_the_recorder(project):
                _lend_our_packages(folder)
            (folder / _READY).touch()
    except OSError as error:
        fix = "set OMS_ENVIRONMENTS to a folder that you can write"
        raise OmsError(f"the environment cannot be kept: {error}", fix=fix) from None
    return python


def _requirements(project: Project) -> str:
    if not (name := project.document.runtime.implementation.requirements):
        fix = "under runtime.implementation, write `requirements: requirements.txt`"
        raise OmsError(f"{project.root.name} names no requirements file to build from", fix=fix)
    project.file(name)
    return name


def _folder(project: Project) -> Path:
    """Projects with the same needs share an environment."""
    from platformdirs import user_cache_path

    needs = [project.digest(_requirements(project)), _kernel(project), _uses_the_recorder(project)]
    name = bytes_digest(repr([*needs, sys.executable, sys.version]).encode())[7:23]
    kept_in = os.environ.get("OMS_ENVIRONMENTS") or user_cache_path("oms") / "environments"
    return Path(kept_in, name).absolute()


def _kernel(project: Project) -> list[str]:
    pipeline = project.document.runtime.implementation.pipeline or ""
    return ["ipykernel"] if pipeline.lower().endswith(".ipynb") else []


def _uses_the_recorder(project: Project) -> bool:
    code = (x for x in inventory.code_files(project) if x.lower().endswith((".py", ".ipynb")))
    return any(b"oms_checks" in read_limited(project.file(name)) for name in code)


def _path_in(folder: Path, name: str) -> Path:
    return Path(sysconfig.get_path(name, "venv", {"base": folder, "platbase": folder}))


def _python_in(folder: Path) -> Path:
    return _path_in(folder, "scripts") / ("python.exe" if sys.platform == "win32" else "python")


def _lend_our_packages(folder: Path) -> None:
    """They come after the environment's own, so its versions win."""
    line = f"import site; site.addsitedir({sysconfig.get_path('purelib')!a})\n"
    (_path_in(folder, "purelib") / "oms_verify.pth").write_text(line, "ascii")


def _uv(project: Project, *arguments: str) -> None:
    from uv import find_uv_bin

    command = [find_uv_bin(), "--quiet", "--color", "never", *arguments]
    done = subprocess.run(
        command, cwd=project.root, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        said = " ".join(" ".join(done.stderr.splitlines()[-_LOG_LINES:]).split())
        raise OmsError(
            inventory.redactor_for_runs(project).text(f"uv cannot build the environment: {said}"),
            fix=f"correct {_requirements(project)}, or name an interpreter with --python",
        )
