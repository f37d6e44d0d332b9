"""What long work is doing now. The engine only says so; a terminal may show it."""

_doing = ""


def tell(text: str) -> None:
    global _doing
    _doing = text


def doing() -> str:
    return _doing


def bar(done: int, total: int, unit: str, width: int = 20) -> str:
    filled = min(width, width * done // max(total, 1))
    return f"[{'#' * filled:-<{width}}] {done:,} of {total:,} {unit}"
