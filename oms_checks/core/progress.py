"""The progress of long work. The engine records it here, and the terminal may show it."""

_doing: tuple[str, float | None] = ("", None)


def tell(text: str, share_done: float | None = None) -> None:
    global _doing
    _doing = text, share_done


def count(done: int, total: int, unit: str) -> None:
    tell(f"{done:,} of {total:,} {unit}", done / max(total, 1))


def doing() -> tuple[str, float | None]:
    return _doing
