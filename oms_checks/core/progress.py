"""What long work is doing now. The engine only says so; a terminal may show it."""

_doing = ""


def tell(text: str) -> None:
    global _doing
    _doing = text


def doing() -> str:
    return _doing
