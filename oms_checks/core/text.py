"""What counts as a filled-in value, and small helpers for messages."""

import difflib
import re
from collections.abc import Iterable
from datetime import UTC, datetime

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")

_PLACEHOLDERS = {"", "todo", "tbd", "n/a", "none", "null", "...", "https://..."}
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def is_present(value: object) -> bool:
    """Not null, not an empty list or mapping, and not a placeholder. 0 and false are present."""
    if isinstance(value, str):
        text = value.strip().lower()
        return text not in _PLACEHOLDERS and not text.startswith(("todo-", "todo ", "todo:"))
    if isinstance(value, list | dict):
        return bool(value)
    return value is not None


def parse_time(value: object) -> datetime | None:
    """An ISO 8601 time, or None. No zone means UTC, and a bare date midnight."""
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def timestamp(moment: datetime) -> str:
    """A UTC time as our records write it."""
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def now() -> str:
    return timestamp(datetime.now(UTC))


def plural(number: int, noun: str, many: str | None = None) -> str:
    """`plural(1200, "row")` is "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else many or noun + 's'}"


def listing(items: Iterable[object], *, most: int = 6, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = [f"and {len(texts) - most:,} more"] if len(texts) > most else []
    return separator.join(texts[:most] + more)


def shorten(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def brief(value: object) -> str:
    """A value as Python writes it, cut short for a message."""
    return shorten(repr(value), 40)


def sql_name(name: object) -> str:
    """A name in double quotes, as SQL and our expressions spell a column or a table."""
    return '"' + str(name).replace('"', '""') + '"'


def printable(text: str) -> str:
    """The text on one line, with control characters escaped so that a terminal ignores them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spelling(name: str, known: Iterable[str]) -> str | None:
    """How `name` is spelt among the known ones: exactly so, or in one other case or spacing."""
    if name in (known := list(known)):
        return name
    folded = name.casefold().replace(" ", "_")
    alike = [item for item in known if item.casefold().replace(" ", "_") == folded]
    return alike[0] if len(alike) == 1 else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a sentence that offers the known name closest to `name`, if one is close."""
    close = difflib.get_close_matches(name, list(known), 1, 0.7)
    return f" (did you mean {close[0]!r}?)" if close else ""
