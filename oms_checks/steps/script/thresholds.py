"""A threshold that a step states, beside the script's comparisons."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from oms_checks.steps.script.context import Context, Contradiction, is_same_amount
from oms_checks.steps.statements import NUMBER, Statement, numbers_in, words_in

_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=", ast.NotEq: "="}
_MIRRORED = str.maketrans("<>", "><")
_PHRASES = {
    rf"(?:at least|no less than|≥) ?({NUMBER})|({NUMBER})(?: \w+)? or (?:more|above|over)": ">=",
    rf"(?:at most|no more than|≤) ?({NUMBER})|({NUMBER})(?: \w+)? or (?:less|below|under)": "<=",
    rf"(?<!no )(?:more|greater|steeper|higher|longer) than ({NUMBER})": ">",
    rf"(?<!no )(?:less|fewer|lower|shorter) than ({NUMBER})": "<",
}
_COMPARISON = re.compile(rf"(?<![<>=-])(>=|<=|==|!=|<>|=|>|<) ?({NUMBER})(?![\d.]| ?[*/+-] ?\w)")
_VAGUE = words_in(
    "a and cell column data df expression field gdf if in is keep np or row share src value where"
)


class Threshold(NamedTuple):
    """Where a comparison divides the numbers. `x >= 3` and `x < 3` divide them alike."""

    number: float
    offset: int  # -1 if just below the number, 1 if just above it, and 0 for a test of equality

    @classmethod
    def of(cls, sign: str, number: float) -> "Threshold":
        return cls(number, {">=": -1, "<": -1, ">": 1, "<=": 1}.get(sign, 0))

    def agrees(self, other: "Threshold") -> bool:
        """In any unit. For whole numbers, `x > 2` is `x >= 3`."""
        if self.offset == other.offset:
            return is_same_amount(self.number, other.number)
        return self.offset == -other.offset and self.number + self.offset == other.number


def thresholds_in(text: str) -> Iterator[Threshold]:
    for phrase, sign in _PHRASES.items():
        for found in re.finditer(phrase, text):
            yield Threshold.of(sign, *numbers_in(found[found.lastindex or 0]))
    for sign, number in _COMPARISON.findall(text):
        yield Threshold.of(sign, *numbers_in(number))


def stated_thresholds(statement: Statement) -> list[Threshold]:
    bound = re.search("at_(least|most)", statement.name) if statement.amount else None
    text = f"at {bound[1]} {statement.amount}" if bound else statement.written.lower()
    return list(thresholds_in(text))


def comparisons(context: Context) -> list[tuple[Threshold, ast.Compare]]:
    script, found = context.script, []
    for node in (x for x in script.nodes if isinstance(x, ast.Compare)):
        for op, (left, right) in zip(
            node.ops, pairwise([node.left, *node.comparators]), strict=True
        ):
            if (sign := _SIGNS.get(type(op))) and (number := script.number(right)) is not None:
                found.append((Threshold.of(sign, number), node))
            elif sign and (number := script.number(left)) is not None:
                found.append((Threshold.of(sign.translate(_MIRRORED), number), node))
    return found


def _in_the_script(context: Context) -> set[Threshold]:
    in_queries = (item for text in context.script.texts for item in thresholds_in(text))
    return {*in_queries, *(item for item, _ in context.once(comparisons))}


def _in_the_steps(context: Context) -> set[Threshold]:
    named = (item for statement in context.statements for item in stated_thresholds(statement))
    return {*named, *thresholds_in(context.stated_text)}


def _arguments(context: Context) -> set[float | None]:
    """The numbers that are passed to a function, which may do the comparing."""
    script = context.script
    given = (
        x for call in script.calls(".*") for x in (*call.args, *(y.value for y in call.keywords))
    )
    return {script.number(value) for value in given if value not in script.decimal_places}


def _words_of_comparisons(context: Context) -> dict[ast.Compare, frozenset[str]]:
    """Those of each comparison, and of the name that its result is given."""
    words = {}
    for _, code in context.once(comparisons):
        names = getattr(context.script.statement_of(code), "targets", [])
        words[code] = words_in(" ".join(map(ast.unparse, [code, *names])))
    return words


def other_threshold(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The script compares the same thing with another number, or with another sign."""
    words = {word for word in words_in(statement) - _VAGUE if not word.isdigit()}
    for stated in stated_thresholds(statement):
        is_followed = any(map(stated.agrees, context.once(_in_the_script)))
        if is_followed or stated.number in context.once(_arguments):
            continue
        is_absent = context.script.is_complete and not context.script_uses(stated.number)
        for written, code in context.once(comparisons):
            is_in_its_place = written.number == stated.number or (is_absent and written.number)
            if (
                is_in_its_place
                and bool(written.offset) == bool(stated.offset)
                and words & context.once(_words_of_comparisons)[code]
                and not any(map(written.agrees, context.once(_in_the_steps)))
            ):
                yield context.quoting(code)
