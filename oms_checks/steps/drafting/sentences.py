"""How we read a step, in one plain sentence."""

import re

from oms_checks.core.text import listing, shorten
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.base import Operation
from oms_checks.steps.operations.formulas import Formula, SortKey
from oms_checks.steps.operations.layers import Custom
from oms_checks.steps.reading import is_one_for_each, taker_of
from oms_checks.steps.units import Unit

_NAME = re.compile(r"\{(\w+)\}")
_OPTIONAL = re.compile(r"\[([^\]]*)\]")


def sentence_of(node: Node) -> str:
    if node.obstacle and not node.find(Custom):
        return f"We cannot follow it: {node.obstacle}."
    names = node.step.reads
    names = [f"each of {listing(names)}"] if is_one_for_each(node.step) else names
    taker = taker_of([type(item) for item in node.operations])
    clauses = []
    for place, operation in enumerate(node.operations):
        first = "the result" if place else "".join(names[:1])
        others = names[1:] if type(operation) is taker else []
        clauses.append(_clause(operation, [first, *others]))
    return "; then ".join([clauses[0], *(x[0].lower() + x[1:] for x in clauses[1:])]) + "."


def _clause(operation: Operation, inputs: list[str]) -> str:
    """The settings that the operation's sentence does not use follow it in brackets."""
    words = {name: _in_words(getattr(operation, name)) for name in type(operation).model_fields}
    words |= dict(zip(("first", "second", "third"), [*inputs, "", ""], strict=False))
    words["others"] = listing(inputs[1:])
    says = _OPTIONAL.sub(
        lambda part: part[1] if all(map(words.get, _NAME.findall(part[1]))) else "", operation.says
    )
    rest = [
        f"{name.replace('_', ' ')}: {words[name]}"
        for name in type(operation).model_fields
        if name in operation.model_fields_set and words[name] and name not in _NAME.findall(says)
    ]
    said = _NAME.sub(lambda name: words[name[1]], says)
    return f"{said} ({'; '.join(rest)})" if rest else said


def _in_words(value: object) -> str:
    if isinstance(value, Formula):
        return f"{value.name} = {value.text}" if value.name else value.text
    if isinstance(value, SortKey):
        return value.field + {None: "", True: " descending", False: " ascending"}[value.descending]
    if isinstance(value, dict):
        pairs = value.items()
        return listing(old if old == new else f"{old} to {_in_words(new)}" for old, new in pairs)
    if isinstance(value, tuple | list):
        return listing(map(_in_words, value), most=12)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.10g}"
    if isinstance(value, Unit):
        return value.name
    return "" if value is None else shorten(str(value), 300)
