"""A list of classes or of breaks that a step states, beside those in the script."""

import ast
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from oms_checks.core.text import listing
from oms_checks.steps.script.context import Context, Contradiction
from oms_checks.steps.script.parsing import argument, name_of
from oms_checks.steps.script.thresholds import comparisons
from oms_checks.steps.statements import NUMBER, Statement

Members = frozenset[float | str]
_IN_A_LIST = re.compile(r"(?i)\bin ?[(\[{]([^()\[\]{}]+)[)\]}]")
_LISTS_NAMES = re.compile("column|field|keep|label|drop|key|^by$|_by$|sort|order|add")


class _Written(NamedTuple):
    code: ast.expr
    members: Members
    is_of_breaks: bool


def _member(item: object) -> float | str:
    text = str(item).strip("'\" ").lower()
    return float(text) if re.fullmatch(rf"{NUMBER}|-?inf", text) and "," not in text else text


def _stated_lists(statement: Statement) -> Iterator[Members]:
    if isinstance(statement.value, list) and not _LISTS_NAMES.search(statement.setting):
        yield frozenset(map(_member, statement.value))
    for members in _IN_A_LIST.findall(statement.written):
        yield frozenset(map(_member, members.split(",")))


def _in_the_steps(context: Context) -> set[Members]:
    return {members for statement in context.statements for members in _stated_lists(statement)}


def _in_the_script(context: Context) -> list[_Written]:
    """Each list that values are looked up in, or classed by."""
    script, found = context.script, []
    for call in script.calls("isin|in1d|cut|digitize"):
        if given := argument(call, "bins", place=1 if call.args[1:] else 0):
            found.append((given, name_of(call) in ("cut", "digitize")))
    for node in script.nodes:
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            found.append((node.comparators[0], False))
    return [
        _Written(script.resolved(code), frozenset(map(_member, value)), is_of_breaks)
        for code, is_of_breaks in found
        if isinstance(value := script.value(code), list)
    ]


def _is_handled_elsewhere(member: float | str, written: _Written, context: Context) -> bool:
    """In another test, or by a part of it, as when `_link` is cut off each class of road."""
    if any(member in other.members for other in context.once(_in_the_script)):
        return True
    if isinstance(member, float):
        return any(item.number == member for item, _ in context.once(comparisons))
    return any(len(text) > 2 and text in member for text in context.script.texts - written.members)


def _is_stated(member: float | str, context: Context) -> bool:
    return (
        context.steps_state(member) if isinstance(member, float) else member in context.stated_text
    )


def other_list(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The script has nearly the stated list."""
    for stated in _stated_lists(statement):
        lists = context.once(_in_the_script)
        if any(item.members == stated for item in lists):
            continue
        for written in lists:
            is_near = 2 * len(written.members & stated) >= max(len(written.members), len(stated))
            if not is_near or written.members in context.once(_in_the_steps):
                continue
            lacking = stated - written.members
            missing = [x for x in lacking if not _is_handled_elsewhere(x, written, context)]
            extra = [x for x in written.members - stated if not _is_stated(x, context)]
            if written.is_of_breaks:
                missing = [x for x in missing if _is_moved(x, written.members - stated)]
                extra = list(written.members - stated) if missing else []
            elif isinstance(statement.value, list) and len(missing) > 1 and not extra:
                continue  # a few of all the classes, for some purpose
            if missing or extra:
                yield Contradiction(_difference(missing, extra), written.code)


def _is_moved(stated: float | str, others: Members) -> bool:
    """The outer breaks may go without saying, and whole numbers may be cut one lower."""
    is_inner = isinstance(stated, float) and stated not in (0, math.inf, -math.inf)
    return is_inner and bool(others) and float(stated) - 1 not in others


def _difference(missing: list[float | str], extra: list[float | str]) -> str:
    def shown(members: list[float | str]) -> str:
        return listing(
            f"{x:g}" if isinstance(x, float) else repr(x) for x in sorted(members, key=str)
        )

    parts = [
        f"{word} {shown(some)}" for word, some in (("without", missing), ("with", extra)) if some
    ]
    return f"has that list {' and '.join(parts)}"
