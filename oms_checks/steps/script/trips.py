"""The direction of travel that a step states, beside that of the script's searches."""

import ast
import re
from collections.abc import Iterator

from oms_checks.steps.script.context import Context, Contradiction
from oms_checks.steps.script.parsing import Script, argument, name_of
from oms_checks.steps.statements import Statement, words_in

_PLACE = r"(\w+(?: (?!to)\w+){0,3})"
_TRIP = re.compile(
    rf"from {_PLACE} to(?:wards?)? {_PLACE}|outwards? from {_PLACE}|towards? {_PLACE}"
)
_SEARCHES = r"(single|multi)_source_\w+|shortest_path(_length)?|ego_graph"
_ROUTING = "direction|travel|trip|path|rout|facilit|network|driv"
_ONE_WAY = re.compile(r"(\bdirected|one.?way)(?!: false)")
_TURNED = re.compile(r"\brev|_rev|\bback|inbound")
_FROM_ITS_END = re.compile(r"(^|\.)(v|b|to|end|target)(_|$)")
_VAGUE = words_in("a all any each every its nearest closest node the")


def _words_for(value: ast.expr, script: Script) -> frozenset[str]:
    """Those of a value, of its definition, and of what a loop draws it from."""
    names = {name_of(node) for node in ast.walk(value)} - {""}
    loops = (node for node in script.nodes if isinstance(node, ast.For | ast.comprehension))
    drawn = [x.iter for x in loops if names & {name_of(node) for node in ast.walk(x.target)}]
    return words_in(" ".join(map(ast.unparse, (value, script.resolved(value), *drawn))))


def _searches(script: Script) -> Iterator[tuple[ast.Call, ast.expr, bool]]:
    """Each search that fans out from some places, those places, and whether trips end there."""
    for call in script.calls(_SEARCHES):
        source = argument(call, "source", "sources", place=1)
        target = argument(call, "target")
        is_between_two = (source and target) or ("shortest_path" in name_of(call) and call.args[2:])
        if call.args and (places := source or target) and not is_between_two:
            is_reversed = "reverse" in ast.unparse(script.resolved(call.args[0]))
            yield call, places, is_reversed != bool(target)


def other_direction(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """On one-way streets, a trip from a place is not the trip to it."""
    script, trip = context.script, _TRIP.search(statement.affirmed)
    is_routing = re.search(_ROUTING, f"{statement.name} {statement.node.step.operation}")
    if not (trip and is_routing and any(_ONE_WAY.search(x.affirmed) for x in context.statements)):
        return
    start, end = (words_in(trip[n] or trip[n + 2] or "the") - _VAGUE for n in (1, 2))
    # The graph itself may have been built, or turned, the other way.
    starts = [ast.unparse(call.args[0]) for call in script.calls("add_edge") if call.args]
    may_be_turned = _TURNED.search(script.text) or any(map(_FROM_ITS_END.search, starts[:1]))
    wrong = []
    for call, places, is_inward in _searches(script) if script.calls("(Multi)?DiGraph") else ():
        words = _words_for(places, script)
        is_at_start, is_at_end = bool(words & (start - end)), bool(words & (end - start))
        if is_at_start == is_at_end or is_at_end == is_inward:
            return
        if is_inward or not may_be_turned:
            wrong.append(call)
    yield from (Contradiction("measures the trip the other way", call) for call in wrong)
