"""What a step states, and the script has no trace of."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from oms_checks.steps.script.evidence import Contradiction, Sides
from oms_checks.steps.script.values import FACTS, cuts_in
from oms_checks.steps.statements import Statement, numbers_in, words_in

# A script can do without these: it may work in other units, or a library may know them.
_COMMON_NUMBERS = {0, 1, 2, 3.6, 45, 60, 90, 100, 180, 315, 360, 1e3, 3600, 1e4, 1e6}


class _Work(NamedTuple):
    does: str
    stated: str  # how a step asks for it
    trace: str  # one of these is in any script that does it


_WORK = (
    _Work(
        "weights a mean",
        r"(mean|average).{0,60}weighted|weighted (mean|average)",
        r"weights ?=|weighted\w*\(|average\(.*,|dot\(| @ |einsum|\w[\])]* \* [a-z(]|mul|exact_",
    ),
    _Work("takes a median", r"\bmedian\b", "median|quantile|percentile|50%|describe|sort"),
    _Work("finds connected components", r"largest (\w+ ){0,2}component", r"component|label\("),
    _Work("finds strongly connected components", "strongly.connected", "strong|descendants"),
    _Work("takes an arctangent", r"\b(atan|arctan)|slope.{0,40}\bdegrees", r"tan2?\(|a(rc)?cos"),
    _Work(
        "takes a sine or a cosine", r"\b(sin|cos|sine|cosine)\b", r"\b(sin|cos)\(|geod|\.area|1j"
    ),
    _Work("takes a logarithm", r"\blog(10|2|arithm)?( of|;)", "log"),
    _Work(
        "cuts one shape by another",
        r"^operation: (\w+ )?(intersection|overlay)$",
        r"overlay|intersection\(|clip|split|mask|rasterize",
    ),
    _Work(
        "drops duplicates",
        "^operation: (drop duplicates|dedup|remove duplicates)",
        r"duplicat|unique|distinct|set\(|not in|groupby|dissolve|union|graph\(",
    ),
    _Work("adds vertices to lines", "densif", "segmentize|interpolate|densif|linspace|arange"),
    _Work("reprojects", "^operation: (re)?project", r"to_crs|project|transform\w*\(|warp|proj\("),
    _Work(
        "reverses the network",
        r"reversed (graph|network)",
        r"rev|\.t\b|transpose|target|back|pred|\(v, u|\(b, a",
    ),
)


def work(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    said = statement.affirmed
    if statement.name in ("unit", "units"):
        said = f"{statement.node.step.operation} {said}"
    for does, stated, trace in _WORK if sides.script.is_complete else ():
        if re.search(stated, said) and not re.search(trace, sides.script.text):
            yield Contradiction(f"never {does}")


def numbers(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """A threshold, a factor or an amount. Any number, if an idle constant has it."""
    script = sides.script
    for name, code in script.unused.items():
        own = script.number(code.value)
        if own in numbers_in(statement.written) and own not in (0, 1) and not script.uses(own):
            yield Contradiction(f"sets `{name}` to {own:g}, and never uses it", code)
    needed = [cut.number for cut in cuts_in(statement.written.lower()) if cut.side]
    if not words_in(statement) & FACTS:
        # A small whole number, such as a connectivity, may be spelt as a shape or a name.
        amount = statement.amount or 0
        needed += [] if amount in range(10) else [amount]
        needed += numbers_in(statement.formula[1].text) if statement.formula else []
    for number in needed if script.is_complete and statement.setting != "description" else ():
        neighbours = {number - 1, number + 1} & script.numbers  # `> 2` for `>= 3`
        if abs(number) not in _COMMON_NUMBERS and not (script.uses(number) or neighbours):
            yield Contradiction(f"never uses the number {number:g}")


def columns(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """A column of a source that a step tests, or has as a setting."""
    script, written = sides.script, statement.written
    if not script.is_complete or statement.setting in ("operation", "description"):
        return
    for name in sorted(sides.columns & set(re.findall(r"\w+", written))):
        is_meant = written == name or re.search(rf"(?i)\b{name} ?([<>=!]|(not )?in ?\W)", written)
        is_built = any(len(text) > 2 and text in name.lower() for text in script.texts)
        if is_meant and name.lower() not in script.text and not is_built:
            yield Contradiction(f"never names the column `{name}`")


def unused_results(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """The script works out what a step makes, under the step's name for it, and then drops it."""
    for name in statement.node.step.writes if statement.setting == "operation" else ():
        code = sides.script.unused.get(name)
        if code and not re.search(r"\.(to_(?!crs)|write|save)", ast.unparse(code)):
            yield Contradiction(f"works out `{name}`, and never uses it", code)
