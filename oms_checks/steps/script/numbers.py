"""An amount, a band or a CRS that a step states, beside the script's."""

import ast
import re
from collections.abc import Iterator

from oms_checks.steps.script.context import Context, Contradiction, is_same_amount
from oms_checks.steps.script.parsing import argument
from oms_checks.steps.statements import Statement, numbers_in, words_in

_SPEEDS = words_in("kmh kph mph ms")
_UNITS = _SPEEDS | words_in(
    "m km ft feet mi mile metre m2 km2 ha acre cell s sec min minute hour day week year deg pct"
)
_WINDOW = re.compile(r"\b(\d+) ?(?:x|\N{MULTIPLICATION SIGN}|by) ?\1\b")
_BANDS = re.compile(r"\bbands? (\d+(?:(?:,| and) \d+)*)")
_EPSG = re.compile(r"epsg\W{1,2}(\d{4,5})")


def _is_named_alike(stated: frozenset[str], written: frozenset[str]) -> bool:
    """As `speed_kmh` and `WALK_KMH` are, or `radius_m` and `RADIUS`."""
    if stated & _UNITS == written & _UNITS:
        return bool(stated & written & _SPEEDS or (stated & written) - _UNITS - {"max"})
    return not written & _UNITS and written < stated and "pct" not in stated


def other_amount(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The script never uses the number of a setting, and has another under a like name."""
    script, amount = context.script, statement.amount
    if amount is None or not script.is_complete or context.script_uses(amount):
        return
    words = words_in(statement.name)
    for name in (x for x in script.assigned if _is_named_alike(words, words_in(x))):
        for value in script.assigned[name]:
            number = None if value in script.decimal_places else script.number(value)
            if number and number != 1 and not context.steps_state(number):
                yield context.quoting(value, name)


def other_entry(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """Such as a speed for each class of road, where the script's dictionary has another."""
    script, amount = context.script, statement.amount
    values = script.assigned.get(statement.name, [])
    numbers = map(script.number, values)
    if amount is None or any(x is None or is_same_amount(x, amount) for x in numbers):
        return
    entries = (x for x in context.statements if x.node is statement.node and x is not statement)
    siblings = (x.name for x in entries if x.setting == statement.setting and x.amount is not None)
    mappings = {script.parents[x] for name in siblings for x in script.assigned.get(name, [])}
    yield from (context.quoting(x, statement.name) for x in values if script.parents[x] in mappings)


def other_window(statement: Statement, context: Context) -> Iterator[Contradiction]:
    script, window = context.script, _WINDOW.search(statement.written)
    if window and re.search("window|kernel|focal", f"{statement.topic} {statement.affirmed}"):
        filters = script.calls(r"(uniform|median|m..imum)_filter")
        sizes = {call: script.number(argument(call, "size", place=1) or call) for call in filters}
        if not {None, float(window[1])} & set(sizes.values()):
            for call, size in sizes.items():
                if size and not re.search(rf"\b{size:g}\b", context.stated_text):
                    yield Contradiction(f"filters with a window of {size:g} cells", call)


def _bands_in(statement: Statement) -> list[float]:
    if re.search(r"; bands?; |band$", statement.topic) and statement.amount:
        return [statement.amount]
    return numbers_in(" ".join(_BANDS.findall(statement.affirmed)))


def other_band(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The script never reads a stated band, and reads one that no step states."""
    script, bands = context.script, set(_bands_in(statement))
    if not bands:
        return
    reads = {call: script.number(call.args[0]) for call in script.calls("read") if call.args}
    if None not in reads.values() and bands - set(reads.values()):
        stated = {band for item in context.statements for band in _bands_in(item)}
        for call, band in reads.items():
            if band not in (1, *stated):
                yield Contradiction(f"reads band {band:g}", call)


def other_crs(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The script never names the stated CRS, and reprojects to one that no step states."""
    script, codes = context.script, _EPSG.findall(statement.written.lower())
    is_of_an_input = re.search("source|input|from|src", statement.name)
    if not codes or is_of_an_input or any(int(code) in script.numbers for code in codes):
        return
    calls = script.calls("to_crs|reproject")
    targets = [argument(call, "dst_crs", "crs", "epsg", place=0) for call in calls]
    for target in filter(None, targets):
        code = re.fullmatch(r"(?:epsg:)?(\d{4,5})(?:\.0)?", str(script.value(target)).lower())
        is_for_a_map = re.search("plot|explore", ast.unparse(script.statement_of(target)))
        if code and code[1] != "4326" and code[1] not in context.stated_text and not is_for_a_map:
            yield Contradiction(f"reprojects to EPSG:{code[1]}", script.resolved(target))
