"""What a step states, and the script has no trace of."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from oms_checks.steps.script.context import Context, Contradiction
from oms_checks.steps.script.parsing import name_of
from oms_checks.steps.script.thresholds import stated_thresholds
from oms_checks.steps.statements import Statement


class _Work(NamedTuple):
    does: str
    stated: str  # how a step asks for it, in "TOPIC / what it affirms"
    trace: str  # one of these is in any script that does it


_WORK = (
    _Work("finds connected components", r"largest (\w+ ){0,2}component", r"component|label\("),
    _Work("finds strongly connected components", "strongly.connected", "strong|descendants"),
    _Work(
        "takes an arctangent",
        r"\b(atan|arctan)|^(calculate |compute |derive )?slope;.* units?: deg",
        r"tan2?\(|a(rc)?cos",
    ),
    _Work("takes a sine or a cosine", r"\b(sin|cos);", r"\b(sin|cos)\(|geod|\.area|1j"),
    _Work(
        "cuts one shape by another",
        "/ operation: (intersection|overlay)$",
        r"overlay|intersection\(|clip|split|mask|rasterize| & ",
    ),
    _Work(
        "drops duplicates",
        "/ operation: (drop duplicates|dedup|remove duplicates)",
        r"duplicat|unique|distinct|set\(|not in|groupby|dissolve|union|graph\(",
    ),
    _Work("adds vertices to lines", "densif", "segmentize|interpolate|densif|linspace|arange"),
    _Work("reprojects", "/ operation: reproject", r"to_crs|project|transform\w*\(|warp|proj\("),
)


def missing_work(statement: Statement, context: Context) -> Iterator[Contradiction]:
    script, said = context.script, f"{statement.topic} / {statement.affirmed}"
    if not script.is_complete:
        return
    for does, stated, trace in _WORK:
        if re.search(stated, said) and not re.search(trace, script.text):
            yield Contradiction(f"never {does}")


def missing_column(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """A column of a source that a step tests, or names in a setting such as `speed_field`."""
    script, written = context.script, statement.written
    if not script.is_complete:
        return
    for name in sorted(context.columns & set(re.findall(r"\w+", written))):
        is_named = written == name and re.search("field|column|attribute", statement.name)
        is_tested = re.search(rf"(?i)\b{name} ?([<>=!]|(not )?in ?[(\[])", written)
        is_built = any(len(text) > 2 and text in name.lower() for text in script.texts)
        if (is_named or is_tested) and name.lower() not in script.text and not is_built:
            yield Contradiction(f"never names the column `{name}`")


def unused_constant(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The script has a name for the number that a step compares with, and never uses it."""
    stated = {item.number for item in stated_thresholds(statement)} - {0, 1}
    for name, code in context.script.unused.items() if stated else ():
        number = context.script.number(code.value)
        if number is not None and number in stated and not context.script_uses(number):
            yield Contradiction(f"sets `{name}` to {number:g}, and never uses it", code)


def unused_result(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The script works out what a step makes, under the step's name for it, and then drops it."""
    script = context.script
    if statement.setting != "operation":
        return
    for name in statement.node.step.writes:
        if code := script.unused.get(name):
            called = {name_of(x) for x in ast.walk(code) if isinstance(x, ast.Call)}
            functions = {x.name for x in script.nodes if isinstance(x, ast.FunctionDef)}
            may_write = called & functions or any(
                re.match("to_(?!crs)|write|save", x) for x in called
            )
            if not may_write:
                yield Contradiction(f"works out `{name}`, and never uses it", code)
