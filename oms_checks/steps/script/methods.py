"""A kind of method that a step names, beside the kinds that the script's calls use."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from oms_checks.steps.script.context import Context, Contradiction
from oms_checks.steps.script.parsing import Script, argument, name_of
from oms_checks.steps.statements import Statement

# The kind that each call uses. None where we cannot tell, so that it may be the stated one.
Uses = Iterator[tuple[str | None, ast.expr]]
_CELL = "(cell|pixel)s?'?s?"
_TIME, _LENGTH = "time|minute|second|duration|_min$|_s$", "len|dist|met(re|er)|_k?m$"
_SEARCHES = r"\w*(dijkstra|shortest_path|bellman_ford|astar|betweenness)\w*|ego_graph|closeness\w+"
_RESAMPLINGS = ("nearest", "bilinear", "cubic", "average", "mode", "sum")
_STRUCTURES = {
    "4": r"^4$|structure\(2, 1\)|\[\[0, 1, 0\]",
    "8": r"^8$|structure\(2, 2\)|\[\[1, 1, 1\]|ones\(\(3, 3\)",
}
_POINTS = {
    "centroid": "the centroid",
    **dict.fromkeys(["representative_point", "point_on_surface"], "a point on the surface"),
}


@dataclass(frozen=True)
class Method:
    says: str  # what the script does, with `{}` for the kind
    topic: str  # in the name of the operation or the setting
    kinds: Mapping[str, str]  # how a step states each
    uses: Callable[[Script], Uses]
    by_hand: str = "(?!)"  # a sign that the script may follow the step without such a call


def _by_flag(
    script: Script, flag: ast.expr | None, usual: bool, kinds: tuple[str, str]
) -> str | None:
    """The first kind if the flag is false, and the second if it is true."""
    value = script.value(flag) if flag else usual
    return kinds[value] if isinstance(value, bool) else None


def _resamplings(script: Script) -> Uses:
    for call in script.calls("reproject|reproject_match|WarpedVRT|read"):
        if given := argument(call, "resampling"):
            kind = name_of(script.resolved(given))
            yield kind if kind in _RESAMPLINGS else None, call
        elif name_of(call) != "read" or argument(call, "out_shape"):
            yield "nearest", call


def _cells_counted(script: Script) -> Uses:
    kinds = ("whose centre is inside", "that a shape touches")
    for call in script.calls("rasterize|geometry_mask|raster_geometry_mask|mask|zonal_stats"):
        is_of_pandas = re.search(r"(?<!\bmask)\.mask$", ast.unparse(call.func))
        if not is_of_pandas:
            yield _by_flag(script, argument(call, "all_touched"), False, kinds), call


def _may_have_each_edge_twice(script: Script) -> bool:
    additions = script.calls("add_edge|add_edges_from|add_weighted_edges_from|concat|concatenate")
    return len(additions) > 1 or bool(re.search(r" in [(\[]\(|\[::-1\]|reversed\(", script.text))


def _graphs(script: Script) -> Uses:
    kinds = ("an undirected", "a directed")
    for call in script.calls("dijkstra|shortest_path"):
        if flag := argument(call, "directed"):
            yield _by_flag(script, flag, True, kinds), call
    is_converted = re.search(r"create_using|to_(un)?directed|csr_|coo_", script.text)
    for call in script.calls("(Multi)?(Di)?Graph"):
        is_directed = "Di" in name_of(call)
        is_unsure = is_converted or (is_directed and _may_have_each_edge_twice(script))
        yield None if is_unsure else kinds[is_directed], call


def _route_costs(script: Script) -> Uses:
    """Only of NetworkX. With one speed, a script may route by length and divide afterwards."""
    attributes = {item.arg or "" for call in script.calls("add_edge") for item in call.keywords}
    has_times = any(re.search(_TIME, name) for name in attributes)
    # A Dijkstra search with no `weight` takes the attribute of that name.
    has_usual_weight = "weight" in attributes or re.search("'weight'|weighted_edges", script.text)
    for call in script.calls(_SEARCHES):
        given = argument(call, "weight", "distance")
        name = str(script.value(given)) if given else ""
        if not re.match(r"(nx|networkx)\.", ast.unparse(call.func)) or (
            call.args[2:] and not given
        ):
            yield None, call
        elif not given:
            is_weighted = "dijkstra" in name_of(call) and (has_usual_weight or not attributes)
            yield None if is_weighted else "the count of edges", call
        elif re.search(_TIME, name):
            yield "time", call
        else:
            yield "length" if has_times and re.search(_LENGTH, name) else None, call


def _neighbourhoods(script: Script) -> Uses:
    for call in script.calls("label|shapes|sieve"):
        given = argument(call, "structure", "connectivity", place=1 + (name_of(call) == "sieve"))
        spelt = ast.unparse(script.resolved(given)) if given else "4"
        kinds = (kind for kind, pattern in _STRUCTURES.items() if re.search(pattern, spelt))
        # The `label` of scikit-image counts 8, unless it is told otherwise.
        yield None if "skimage" in script.libraries else next(kinds, None), call


def _closed_ends(script: Script) -> Uses:
    for call in script.calls("cut|digitize"):
        flag = argument(call, "right", place=2)
        yield _by_flag(script, flag, name_of(call) == "cut", ("lower", "upper")), call


def _points(script: Script) -> Uses:
    for node in script.nodes:
        if isinstance(node, ast.Attribute | ast.Name) and name_of(node) in _POINTS:
            yield _POINTS[name_of(node)], node


def _look_up_in_one_set(left: ast.expr, right: ast.expr) -> bool:
    if not (isinstance(left, ast.Call) and isinstance(right, ast.Call)):
        return False
    sets = [list(map(ast.dump, call.args)) for call in (left, right)]
    return name_of(left) == name_of(right) == "isin" and sets[0] == sets[1]


def _ends(script: Script) -> Uses:
    """As in `start.isin(near) & end.isin(near)` and `(times <= 5).all(axis=1)`."""
    for node in script.nodes:
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Compare(), attr="any" | "all" as method)):
                is_both = method == "all"
            case ast.BinOp(left=left, op=op, right=right) if _look_up_in_one_set(left, right):
                is_both = isinstance(op, ast.BitAnd)
            case _:
                continue
        is_negated = isinstance(script.parents[node], ast.UnaryOp)
        yield None if is_negated else "both ends" if is_both else "either end", node


_METHODS = (
    Method(
        "resamples by {}",
        r"; resampl|(resampl|warp|align|regrid).*; (method|interpolation)",
        {kind: rf": {kind}" for kind in _RESAMPLINGS},
        _resamplings,
        r"map_coordinates|zoom|interp|reshape|coarsen|block_reduce|resample_?alg",
    ),
    Method(
        "takes the cells {}",
        "",
        {
            "whose centre is inside": rf"all touched: false|{_CELL}:? (whose )?cent(re|er)",
            "that a shape touches": rf"all touched: true|{_CELL}.{{0,30}} touch|touched {_CELL}",
        },
        _cells_counted,
        r"contains_xy|sjoin|exact_extract|geocube|rowcol",
    ),
    Method(
        "routes on {} graph",
        "graph|network|direct",
        {
            "an undirected": "undirected|directed: false",
            "a directed": r"\bdirected: true|: directed",
        },
        _graphs,
    ),
    Method(
        "finds routes by {}",
        r"(graph|network|path|rout|facilit|matrix|between).*; (weight|cost|impedance)",
        {"time": ": .*(time|minute|second)", "length": ": (?!.*(time|minute|second)).*(len|dist)"},
        _route_costs,
    ),
    Method(
        "connects each cell to {} neighbours",
        "; connectivity|patch|region|clump|label",
        {n: rf"(connectivity|neighbou?r\w*): {n}|\b{n}.(connect|neighbo)" for n in _STRUCTURES},
        _neighbourhoods,
    ),
    Method(
        "has classes that include their {} bound",
        "",
        {
            bound: rf"{bound} \w+ (is )?inclu\w+\b(?!: false)|{side}.closed|closed: {side}"
            for bound, side in (("lower", "left"), ("upper", "right"))
        },
        _closed_ends,
        r">= ?\w+\) & .* < |> ?\w+\) & .* <= |searchsorted",
    ),
    Method(
        "takes {} of each shape",
        "",
        {
            "the centroid": "^operation: centroids?$",
            "a point on the surface": "^operation: (representative point|point on surface)",
        },
        _points,
    ),
    Method(
        "keeps a line if the test holds at {}",
        "",
        {"both ends": r"\bboth (\w+ ){0,2}end", "either end": r"\b(either|any|least one) end"},
        _ends,
        r"subgraph\(.*\)\.edges|ego_graph|m(ax|in)(imum)?\(.*axis|m(ax|in)imum\(| in \w+ (and|or) ",
    ),
)


def other_method(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """The step names one kind of a method, and every call of that method uses another kind."""
    for method in (x for x in _METHODS if re.search(x.topic, statement.topic)):
        stated = [
            kind for kind, said in method.kinds.items() if re.search(said, statement.affirmed)
        ]
        if len(stated) == 1 and not re.search(method.by_hand, context.script.text):
            uses = list(method.uses(context.script))
            if uses and all(kind not in (None, *stated) for kind, _ in uses):
                kind, code = uses[0]
                yield Contradiction(method.says.format(kind), code)
