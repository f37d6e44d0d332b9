"""Tell whether a project's files have changed, without reading them."""

import hashlib
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from oms_checks.core.environments import is_environment

_TOOLS = re.compile(
    r"\.(git|hg|svn|idea|vscode|hypothesis|ipynb_checkpoints|DS_Store|\w+_cache|#.*|~lock\..*|.*\.sw\w)"
    r"|node_modules|__pycache__"
)


def fingerprint(root: Path, ours: Collection[Path]) -> str:
    """Of every file's name, size and times. `ours` are the folders that verifying writes to.

    What editors and other tools leave behind counts only in `data/`, where every file is an input.
    """
    digest, skipped = hashlib.sha256(), {os.path.realpath(path) for path in ours}
    for folder, folders, files in os.walk(root):
        is_data = Path(folder).is_relative_to(root / "data")
        folders[:] = sorted(
            name
            for name in folders
            if (is_data or not _TOOLS.fullmatch(name))
            and f"{folder}/{name}" not in skipped
            and not is_environment(Path(folder, name))
        )
        digest.update(ascii([os.path.realpath(f"{folder}/{name}") for name in folders]).encode())
        for name in sorted(name for name in files if is_data or not _TOOLS.fullmatch(name)):
            with suppress(OSError):
                about = Path(folder, name).stat()
                facts = (folder, name, about.st_size, about.st_mtime_ns, about.st_ctime_ns)
                digest.update(ascii(facts).encode())
    return digest.hexdigest()[:20]
