"""Names that Dagster accepts, made from names that people chose."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

_LONGEST = 80


def slug(text: str, fallback: str = "unnamed") -> str:
    """ASCII letters, digits and single underscores, which suit keys, groups, ops and folders."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9]+", "_", plain)[:_LONGEST].strip("_") or fallback


def check_name(name: str) -> str:
    """A check's name may also hold dots."""
    return ".".join(map(slug, name.split(".")))


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after any that Dagster or a file system would confuse."""
    taken: dict[str, str] = {}
    for name in names:
        spellings = (name if number == 1 else f"{name}_{number}" for number in count(1))
        chosen = next(item for item in spellings if _folded(item) not in taken)
        taken[_folded(chosen)] = chosen
    return list(taken.values())


def _folded(name: str) -> str:
    return name.lower().replace(".", "_")
