"""Thresholds, lists and numbers that a step states, beside those in the script."""

import ast
import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from oms_checks.steps.script.evidence import Contradiction, Sides
from oms_checks.steps.script.parsing import Script, is_same_amount, keyword, name_of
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
_MEMBERS = re.compile(r"(?i)\bin ?[(\[{]([^()\[\]{}]+)[)\]}]")
_VAGUE = words_in("a and cell column data df expression field gdf in is np or row src value where")
_WINDOW = re.compile(r"\b(\d+) ?(?:x|\N{MULTIPLICATION SIGN}|by) ?\1\b")
FACTS = words_in("cell grid size resolution nodata")  # a script may read these from the data
_EPSG = re.compile(r"epsg\W{1,2}(\d{4,5})")


class Cut(NamedTuple):
    """Where a comparison divides the numbers. `x >= 3` and `x < 3` divide them alike."""

    number: float
    side: int  # -1 just below the number, 1 just above it, and 0 for a test of equality

    @classmethod
    def of(cls, sign: str, number: float) -> "Cut":
        return cls(number, {">=": -1, "<": -1, ">": 1, "<=": 1}.get(sign, 0))

    def agrees(self, other: "Cut") -> bool:
        """In any unit. For whole numbers, `x > 2` is `x >= 3`."""
        if self.side == other.side:
            return is_same_amount(self.number, other.number)
        return self.side == -other.side and self.number + self.side == other.number


def cuts_in(text: str) -> Iterator[Cut]:
    for phrase, sign in _PHRASES.items():
        for found in re.finditer(phrase, text):
            yield Cut.of(sign, *numbers_in(found[found.lastindex or 0]))
    for sign, number in _COMPARISON.findall(text):
        yield Cut.of(sign, *numbers_in(number))


def _comparisons(script: Script) -> Iterator[tuple[Cut, ast.Compare]]:
    for node in script.nodes:
        if isinstance(node, ast.Compare):
            for op, (left, right) in zip(
                node.ops, pairwise([node.left, *node.comparators]), strict=True
            ):
                if (sign := _SIGNS.get(type(op))) and (number := script.number(right)) is not None:
                    yield Cut.of(sign, number), node
                elif sign and (number := script.number(left)) is not None:
                    yield Cut.of(sign.translate(_MIRRORED), number), node


def telling_words(text: object) -> frozenset[str]:
    return frozenset(word for word in words_in(text) - _VAGUE if not word.isdigit())


def thresholds(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """The script compares the same thing with another number, or with another sign."""
    script, words = sides.script, telling_words(statement)
    bound = re.search("at_(least|most)", statement.name) if statement.amount else None
    for cut in cuts_in(f"at {bound[1]} {statement.amount}" if bound else statement.written.lower()):
        written = list(_comparisons(script))
        in_queries = (own for text in script.texts for own in cuts_in(text))
        if any(map(cut.agrees, (*(own for own, _ in written), *in_queries))):
            continue
        for own, code in written:
            is_rival = own.number == cut.number or (own.number and not script.uses(cut.number))
            is_rival = is_rival and bool(own.side) == bool(cut.side)
            if is_rival and words & words_in(ast.unparse(script.statement_of(code))):
                stated = cuts_in(sides.stated_text)
                yield from () if any(map(own.agrees, stated)) else [sides.quoting(code)]


def _member(item: object) -> float | str:
    text = str(item).strip("'\" ").lower()
    return float(text) if re.fullmatch(rf"{NUMBER}|-?inf", text) and "," not in text else text


def _stated_lists(statement: Statement) -> Iterator[set[float | str]]:
    if isinstance(statement.value, list):
        yield set(map(_member, statement.value))
    for members in _MEMBERS.findall(statement.written):
        yield set(map(_member, members.split(",")))


def _lists(script: Script) -> Iterator[tuple[ast.expr, bool]]:
    """Each list that values are looked up in or classed by, and whether it is one of breaks."""
    for call in script.calls("isin|in1d|cut|digitize"):
        given = keyword(call, "bins") or next(reversed(call.args[:2]), call)
        given = given.slice if isinstance(given, ast.Subscript) else given  # codes[["a", "b"]]
        yield given, name_of(call) in ("cut", "digitize")
    for node in script.nodes:
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            yield node.comparators[0], False


def lists(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """The script has nearly the stated list of classes or of breaks."""
    script = sides.script
    for stated in _stated_lists(statement):
        found = {x: is_breaks for x, is_breaks in _lists(script) if type(script.value(x)) is list}
        owns = {code: set(map(_member, script.value(code))) for code in found}
        others = [other for item in sides.statements for other in _stated_lists(item)]
        for code, own in owns.items() if stated not in owns.values() else ():
            if own in others or 2 * len(own & stated) < max(len(own), len(stated)):
                continue
            elsewhere = {x for other in owns.values() if other is not own for x in other}
            missing = {x for x in stated - own - elsewhere if not _is_tested(x, own, script)}
            if found[code]:  # breaks, of which the outer ones may go without saying
                differs = missing - {0, math.inf, -math.inf} and own - stated
            else:
                differs = missing or {x for x in own - stated if not _is_named(x, sides)}
            if differs:
                yield sides.quoting(code)


def _is_tested(member: float | str, beside: set[float | str], script: Script) -> bool:
    """By itself, or by a part of it, as when `_link` is cut off each class of road."""
    if isinstance(member, float):
        return any(cut.number == member for cut, _ in _comparisons(script))
    return any(len(text) > 2 and text in member for text in script.texts - beside)


def _is_named(member: float | str, sides: Sides) -> bool:
    return sides.is_stated(member) if isinstance(member, float) else member in sides.stated_text


def numbers(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """The script never uses the number of a setting, and has another under a like name."""
    script, words, number = sides.script, telling_words(statement.name), statement.amount
    if window := _WINDOW.search(statement.written):
        words, number = words_in("size window kernel"), float(window[1])
    if number is None or script.uses(number):
        return
    for name, value in script.assigned:
        shared = words & words_in(name)
        is_alike = shared and (window or shared == words or not words & FACTS)
        if is_alike and (own := script.number(value)) and own != 1 and not sides.is_stated(own):
            yield sides.quoting(value, name)


def mapped_numbers(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """Such as a speed for each class of road, where the script's dictionary has another."""
    script, number = sides.script, statement.amount
    named = [value for name, value in script.assigned if name == statement.name]
    owns = [script.number(value) for value in named]
    if number is None or any(own is None or is_same_amount(own, number) for own in owns):
        return
    siblings = (x for x in sides.statements if x.node is statement.node)
    stated = {x.name for x in siblings if x.setting == statement.setting and x.amount is not None}
    for value in named:
        mapping = script.parents[value]
        keys = {name for name, other in script.assigned if script.parents[other] is mapping}
        if len(keys & stated) > 1:
            yield sides.quoting(value, statement.name)


def bands(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """The script never reads a stated band, and reads one that no step states."""
    script = sides.script
    reads = {call: script.number(call.args[0]) for call in script.calls("read") if call.args}
    stated = {band for item in sides.statements for band in _bands_in(item)}
    if None not in reads.values() and set(_bands_in(statement)) - set(reads.values()):
        others = (call for call, band in reads.items() if band not in (1, *stated))
        yield from map(sides.quoting, others)


def _bands_in(statement: Statement) -> list[float]:
    if "band" in f"{statement.setting} {statement.name}" and statement.amount:
        return [statement.amount]
    return numbers_in(
        " ".join(re.findall(r"\bbands? (\d+(?:(?:,| and) \d+)*)", statement.affirmed))
    )


def coordinate_systems(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """The script never names the stated CRS, and reprojects to one that no step states."""
    script, codes = sides.script, _EPSG.findall(statement.written.lower())
    if not codes or any(int(code) in script.numbers for code in codes):
        return
    targets = [value for name, value in script.assigned if name == "dst_crs"]
    for call in script.calls("to_crs|reproject"):
        targets += filter(None, [keyword(call, "crs", "epsg"), *call.args[:1]])
    for target in targets:
        own = re.fullmatch(r"(?:epsg:)?(\d{4,5})(?:\.0)?", str(script.value(target)).lower())
        if own and own[1] != "4326" and own[1] not in sides.stated_text:
            yield sides.quoting(target)
