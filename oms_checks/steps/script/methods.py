"""Methods that a step names, beside the calls that the script makes."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from oms_checks.steps.script.evidence import Contradiction, Sides
from oms_checks.steps.script.parsing import Script, keyword, name_of
from oms_checks.steps.statements import Statement

# What each call does. None where we cannot tell, so that it may be what the step says.
Uses = Iterator[tuple[str | None, ast.expr]]
_CELL = "(cell|pixel)s?'?s?"
_TIME, _LENGTH = "time|minute|second|duration|_min$|_s$", "len|dist|met(re|er)|_k?m$"
_RESAMPLINGS = ("nearest", "bilinear", "cubic", "average", "mode", "sum")
_NEIGHBOURS = {
    "4": r"^4$|structure\(2, 1\)|\[\[0, 1, 0\]",
    "8": r"^8$|structure\(2, 2\)|\[\[1, 1, 1\]|ones\(\(3, 3\)",
}
_KEYWORDS = {
    "predicate": "intersects|within|contains|touches|crosses|overlaps|covers",
    "keep": "first|last",
    "normalized": "true|false",
    "endpoints": "true|false",
}


@dataclass(frozen=True)
class Choice:
    """A method that comes in several kinds."""

    says: str  # what the script does, with `{}` for the kind
    kinds: Mapping[str, str]  # how a step states each
    uses: Callable[[Script], Uses]
    by_hand: str = "(?!)"  # a sign that the script may do the stated kind in another way


def _flag(
    script: Script, call: ast.Call, name: str, kinds: tuple[str, str], usual: bool
) -> str | None:
    """The first kind if the keyword is false, and the second if it is true."""
    value = script.value(given) if (given := keyword(call, name)) else usual
    return kinds[value] if isinstance(value, bool) else None


def _resamplings(script: Script) -> Uses:
    for call in script.calls("reproject|reproject_match|WarpedVRT|read"):
        if given := keyword(call, "resampling"):
            kind = name_of(script.resolved(given))
            yield kind if kind in _RESAMPLINGS else None, call
        elif name_of(call) != "read" or keyword(call, "out_shape"):
            yield "nearest", call


def _cells_counted(script: Script) -> Uses:
    kinds = ("whose centre is inside", "that a shape touches")
    for call in script.calls("rasterize|geometry_mask|raster_geometry_mask|mask|zonal_stats|clip"):
        is_of_pandas = name_of(call) == "mask" and isinstance(call.func, ast.Attribute)
        is_of_pandas = is_of_pandas and name_of(getattr(call.func, "value", None)) != "mask"
        is_of_shapes = name_of(call) == "clip" and ".rio." not in ast.unparse(call.func)
        if not (is_of_pandas or is_of_shapes):
            yield _flag(script, call, "all_touched", kinds, usual=False), call


def _directions(script: Script) -> Uses:
    kinds = ("an undirected", "a directed")
    # A directed graph may get each street twice.
    is_doubled = len(script.calls("add_edge|add_edges_from|concat|concatenate|hstack")) > 1
    for call in script.calls("dijkstra|shortest_path"):
        if keyword(call, "directed"):
            yield _flag(script, call, "directed", kinds, usual=True), call
    for call in script.calls("(Multi)?(Di)?Graph"):
        is_directed = "Di" in name_of(call)
        yield None if is_directed and is_doubled else kinds[is_directed], call
    if re.search(r"create_using|to_(un)?directed|csr_|coo_", script.text):
        yield from ((None, call) for call in script.calls("(Multi)?(Di)?Graph"))


def _route_costs(script: Script) -> Uses:
    searches = (
        r"\w*(dijkstra|shortest_path|bellman_ford|astar|betweenness)\w*|ego_graph|closeness\w+"
    )
    # With one speed, a script may route by length and divide afterwards.
    edges = [item.arg or "" for call in script.calls("add_edge") for item in call.keywords]
    has_times = any(re.search(_TIME, name) for name in edges)
    for call in script.calls(searches) if "nx." in script.text else ():
        given = keyword(call, "weight", "distance")
        name = str(script.value(given)) if given else ""
        if not given and len(call.args) < 3:
            is_usual = "dijkstra" in name_of(call) and "weight" in script.text.replace(
                "weight='", ""
            )
            yield None if is_usual or name_of(call) in ("dijkstra",) else "the count of edges", call
        elif re.search(_TIME, name):
            yield "time", call
        else:
            yield "length" if re.search(_LENGTH, name) and has_times else None, call


def _neighbourhoods(script: Script) -> Uses:
    for call in script.calls("label|shapes|sieve"):
        place = 2 if name_of(call) == "sieve" else 1
        given = keyword(call, "structure", "connectivity") or next(iter(call.args[place:]), None)
        spelt = ast.unparse(script.resolved(given)) if given else "4"
        kinds = (kind for kind, pattern in _NEIGHBOURS.items() if re.search(pattern, spelt))
        # scikit-image, which has the same name for it, counts 8 unless it is told otherwise.
        yield None if "skimage" in script.libraries else next(kinds, None), call


def _closed_ends(script: Script) -> Uses:
    for call in script.calls("cut|digitize"):
        yield _flag(script, call, "right", ("lower", "upper"), usual=name_of(call) == "cut"), call


def _middles(script: Script) -> Uses:
    kinds = {"centroid": "its centroid", "representative_point": "a point on its surface"}
    kinds["point_on_surface"] = kinds["representative_point"]
    for node in script.nodes:
        if isinstance(node, ast.Attribute | ast.Name) and name_of(node) in kinds:
            yield kinds[name_of(node)], node


def _ends(script: Script) -> Uses:
    """A test of each row's two ends, as in `u.isin(near) & v.isin(near)`."""
    for call in script.calls("any|all"):
        if keyword(call, "axis"):
            yield "both ends" if name_of(call) == "all" else "either end", call
    for node in script.nodes:
        match node:
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() as op, left=left, right=right):
                pass
            case ast.BoolOp(op=ast.And() | ast.Or() as op, values=[left, right]):
                pass
            case _:
                continue
        last = [ast.dump(x) for side in (left, right) for x in [*ast.iter_child_nodes(side)][-1:]]
        if isinstance(left, ast.Compare | ast.Call) and last == last[:1] * 2:
            yield "both ends" if isinstance(op, ast.BitAnd | ast.And) else "either end", node


_CHOICES = (
    Choice(
        "stands for a shape by {}",
        {
            "its centroid": r"^operation: (\w+ )?centroid",
            "a point on its surface": r"^operation: .*(representative point|point on surface)",
        },
        _middles,
    ),
    Choice(
        "keeps a line if the test holds at {}",
        {"both ends": r"\bboth (\w+ ){0,2}end", "either end": r"\b(either|any|least one) end"},
        _ends,
        r"subgraph\(.*\)\.edges|ego_graph|max(imum)?\(.*axis|maximum\(|minimum\(|~\(",
    ),
    Choice(
        "resamples by {}",
        {kind: rf"(resampl|warp).*\b{kind}|\b{kind}.*resampl" for kind in _RESAMPLINGS},
        _resamplings,
        r"map_coordinates|zoom|interp|reshape|coarsen|block_reduce|resample_?alg",
    ),
    Choice(
        "takes the cells {}",
        {
            "whose centre is inside": rf"all touched: off|(whose|its|their|{_CELL}) cent(re|er)",
            "that a shape touches": rf"all touched: on|{_CELL}.{{0,30}} touch|touched {_CELL}",
        },
        _cells_counted,
        r"contains_xy|sjoin|exact_extract",
    ),
    Choice(
        "routes on {} graph",
        {
            "an undirected": "undirected|directed: off",
            "a directed": r"\bdirected(: on|\b(?!:))|one.?way: on",
        },
        _directions,
    ),
    Choice(
        "finds routes by {}",
        {
            "time": r"(weight|cost|impedance)\w*:.*(time|minute|second)|fastest|quickest",
            "length": r"(weight|cost|impedance)\w*:(?!.*(time|minute|second)).*(length|distance)",
        },
        _route_costs,
    ),
    Choice(
        "connects each cell to {} neighbours",
        {
            "4": r"connectivity: 4|\b(4|four).(connect|neighbo)|rook",
            "8": r"connectivity: 8|\b(8|eight).(connect|neighbo)|queen",
        },
        _neighbourhoods,
    ),
    Choice(
        "has classes that include their {} bound",
        {
            "lower": r"lower \w+ (is )?inclu|includ\w+ \w+ lower|left.closed|closed: left",
            "upper": r"upper \w+ (is )?inclu|includ\w+ \w+ upper|right.closed|closed: right",
        },
        _closed_ends,
        r">= ?\w+\) & .* < |> ?\w+\) & .* <= |searchsorted",
    ),
)


def choices(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """The step names one kind of a method, and every call of that method is of another kind."""
    said = statement.affirmed
    for choice in _CHOICES:
        stated = [kind for kind, pattern in choice.kinds.items() if re.search(pattern, said)]
        if len(stated) == 1 and not re.search(choice.by_hand, sides.script.text):
            uses = list(choice.uses(sides.script))
            if uses and all(kind not in (None, *stated) for kind, _ in uses):
                yield Contradiction(choice.says.format(uses[0][0]), uses[0][1])


def keywords(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """A setting has the name of a library's keyword, and the script gives that another value."""
    script, name = sides.script, statement.name.replace("normalis", "normaliz")
    if re.fullmatch(_KEYWORDS.get(name, "(?!)"), statement.written):
        given = [value for own, value in script.assigned if own == name]
        owns = [str(script.value(value)).lower() for value in given]
        others = {x.written for x in sides.statements if x.name == statement.name}
        if given and not {*others, "none"}.intersection(owns):
            yield sides.quoting(given[0], name)
