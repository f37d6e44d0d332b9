"""Write down how one project differs from its twin, as the steps of a scenario."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.datasets.compare import compare_files
from oms_checks.datasets.compare.terms import ComparisonRules
from oms_checks.project import inventory
from oms_checks.project.folder import Project

FOLDER = "defect"
_WRITTEN_BY_A_RUN = ("runs", "project.updated_at", "project.status")
_LONGEST_REPLACEMENT = 2000


def manifest_steps(healthy: Project, wrong: Project) -> Iterator[Json]:
    changes: Json = {}
    removed: list[str] = []

    def compare(old: Any, new: Any, key: str) -> None:
        if old == new or key in _WRITTEN_BY_A_RUN or key.endswith((".pin.sha256", ".pin.sidecars")):
            return
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            old, new = ({str(n): item for n, item in enumerate(side)} for side in (old, new))
        both = isinstance(old, dict) and isinstance(new, dict)
        if both and not (key and any("." in name for name in (*old, *new))):
            removed.extend(f"{key}.{name}".lstrip(".") for name in old if name not in new)
            for name, value in new.items():
                compare(old.get(name), value, f"{key}.{name}".lstrip("."))
        else:
            changes[key] = new

    compare(jsonable(healthy.manifest.raw), jsonable(wrong.manifest.raw), "")
    if changes:
        yield {"edit": changes}
    if removed:
        yield {"remove": removed}


def file_steps(
    healthy: Project, wrong: Project, names: Iterable[str], home: Path
) -> Iterator[Json]:
    """A file that cannot be given as a short replacement is copied below `home`."""
    for name in names:
        old, new = (
            p.file(name).read_bytes() if p.is_file(name) else None for p in (healthy, wrong)
        )
        if old == new:
            continue
        if new is None:
            yield {"delete": name}
        elif old and not name.startswith("data/") and (step := _replacement(old, new)):
            yield step | {"file": name}
        else:
            (home / FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(wrong.file(name), home / FOLDER / name)
            yield {"write": name, "from": f"{FOLDER}/{name}"}


def _replacement(old: bytes, new: bytes) -> Json | None:
    """The lines that differ, and the one above them."""
    try:
        before, after = (content.decode().splitlines(keepends=True) for content in (old, new))
    except UnicodeDecodeError:
        return None
    start = _common_line_count(before, after)
    end = _common_line_count(before[start:][::-1], after[start:][::-1])
    if start > 0 and start + end == len(before):
        start -= 1
    was, now = ("".join(lines[start : len(lines) - end]) for lines in (before, after))
    is_clear = was and old.decode().count(was) == 1 and len(was + now) < _LONGEST_REPLACEMENT
    return {"replace": was, "with": now} if is_clear else None


def _common_line_count(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def differing_outputs(one: Project, other: Project) -> set[str]:
    """By value where we read the format. A document is left out, as it may hold a time."""
    found = set()
    for name in inventory.declared_outputs(one):
        if one.is_file(name) != other.is_file(name):
            found.add(name)
            continue
        with suppress(OmsError):
            if compare_files(one.file(name), other.file(name), name, ComparisonRules()):
                found.add(name)
    return found
