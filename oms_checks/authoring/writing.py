"""Add files to a project without ever replacing one, and take them back if any step fails."""

import filecmp
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.files import drafted
from oms_checks.core.paths import safe_path


@contextmanager
def adding_files(root: Path, files: Mapping[str, bytes | Path]) -> Iterator[None]:
    """Each is bytes, or a file to copy. One that is there already, and the same, is left alone."""
    root = root.resolve()
    new = {safe_path(root, name): content for name, content in files.items()}
    new = {path: content for path, content in new.items() if not _is_already_there(path, content)}
    folders = sorted({folder for path in new for folder in path.parents if not folder.exists()})
    written = []
    try:
        for path, content in new.items():
            root.mkdir(parents=True, exist_ok=True)
            with drafted(root) as draft:
                if isinstance(content, bytes):
                    draft.stream.write(content)
                else:
                    with content.open("rb") as original:
                        shutil.copyfileobj(original, draft.stream)
                draft.publish(path)
            written.append(path)
            if isinstance(content, Path) and content.stat().st_mode & 0o100:
                path.chmod(0o755)
        yield
    except BaseException:
        for path in (*written, *reversed(folders)):
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                else:
                    path.unlink()
        raise


def _is_already_there(path: Path, content: bytes | Path) -> bool:
    if not os.path.lexists(path):
        return False
    if path.is_file():
        if isinstance(content, bytes) and path.read_bytes() == content:
            return True
        if isinstance(content, Path) and filecmp.cmp(path, content, shallow=False):
            return True
    raise OmsError(
        f"{path} exists, and nothing is ever overwritten", fix="move it, or rename the new file"
    )


def merge_files(*groups: Mapping[str, Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for name, path in (item for group in groups for item in group.items()):
        if not files.setdefault(name, path).samefile(path):
            raise OmsError(f"{files[name]} and {path} would both become {name}", fix="rename one")
    return files
