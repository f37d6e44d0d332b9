"""Give an expression one spelling, whether it was written as in SQL, pandas, R or QGIS."""

from typing import Any

from sqlglot import exp

from oms_checks.core.errors import ExpressionRefused
from oms_checks.datasets.expressions.functions import FUNCTIONS, GEOMETRY_NAMES, MEASURES, SPELLINGS

Node = Any  # of sqlglot's tree
ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE)
COMPARISONS = (exp.EQ, exp.NEQ, *ORDERINGS)
TESTS = (*COMPARISONS, exp.In, exp.Between, exp.Like, exp.ILike)
CONDITIONS = (*TESTS, exp.Is, exp.And, exp.Or, exp.Not)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg)
_LIBRARIES = ("np", "numpy", "pd", "math")
_FRAMES = ("df", "gdf", "row")


def call(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def is_statistic(node: Node) -> bool:
    function = FUNCTIONS.get(node.name) if isinstance(node, exp.Anonymous) else None
    return bool(function and function.aggregates)


def respell(tree: Node, *, in_query: bool) -> Node:
    """From the leaves up, so that each node sees respelt operands."""
    for node in reversed(list(tree.dfs())):
        is_method = isinstance(node.parent, exp.Dot) and node.arg_key == "expression"
        if not is_method and (new := _respell_node(node, in_query)) is not node:
            tree = new if node is tree else tree
            node.replace(new)
    return tree


def _respell_node(node: Node, in_query: bool) -> Node:
    match node:
        case exp.Column() if node.name.startswith("$"):
            return exp.column(MEASURES.get(node.name[1:].lower(), node.name.lower()))
        case exp.Column() if node.table and not in_query:
            return _attribute([part.name for part in node.parts])
        case exp.Bracket():
            return _subscript(node)
        case exp.Dot() if isinstance(node.expression, exp.Anonymous):
            return _method(node)
        case exp.Anonymous():
            return _function(node.name.lower(), node.expressions)
        case exp.Pow() if isinstance(node.this, exp.Neg):
            return exp.Neg(this=call("pow", node.this.this, node.expression))
        case exp.EQ() | exp.NEQ() if isinstance(node.expression, exp.Null):
            return call("is_null" if isinstance(node, exp.EQ) else "not_null", node.this)
        case exp.Is() if isinstance(node.expression, exp.Literal):
            return exp.EQ(this=node.this, expression=node.expression)
        case exp.IntDiv():
            return call("floor", exp.Div(this=node.this, expression=node.expression))
        case exp.Pow():
            return call("pow", node.this, node.expression)
        case exp.Extract():
            return call(node.name.lower(), node.expression)
        case exp.Not() if not isinstance(node.this, exp.Paren):
            return exp.Not(this=exp.Paren(this=node.this))
        case exp.LT() | exp.LTE() | exp.GT() | exp.GTE():
            return _unchained(node)
    return node


def _unchained(node: Node) -> Node:
    """`0 < x <= 5`."""
    if not isinstance(earlier := node.this, ORDERINGS):
        return node
    if earlier.expression.find(*ORDERINGS):  # it is written twice, so nesting would double it
        raise ExpressionRefused("a chain of comparisons has another comparison inside it")
    later = type(node)(this=earlier.expression.copy(), expression=node.expression)
    return exp.Paren(this=exp.And(this=earlier, expression=later))


def _attribute(names: list[str]) -> Node:
    """`geometry.area`, `when.dt.year` or `parcels.use`."""
    *owners, name = names
    if owners[-1].lower() in (*GEOMETRY_NAMES, "centroid") and name.lower() in MEASURES:
        return exp.column(MEASURES[name.lower()])
    if owners[-1] == "dt" and len(owners) > 1:
        return call(name, exp.column(owners[-2]))
    if owners[-1] in _LIBRARIES and name in ("pi", "nan"):
        return call("pi") if name == "pi" else exp.Null()
    found = exp.column(owners[-1] if name == "str" else name)
    found.meta["owner"] = None if name == "str" or owners[-1] in _FRAMES else owners[-1]
    return found


def _subscript(node: Node) -> Node:
    """`df['use']` or `code.str[:2]`."""
    [index] = node.expressions
    if index.is_string:
        return exp.column(index.name)
    if not isinstance(index, exp.Slice) or index.args.get("step"):
        return node
    start, end = (
        None if part is None else int(part.to_py()) for part in (index.this, index.expression)
    )
    cut = node.this if end is None else call("left", node.this, exp.Literal.number(end))
    if start and start < 0:
        return call("right", cut, exp.Literal.number(-start)) if end is None else node
    return call("substr", cut, exp.Literal.number((start or 0) + 1))


def _method(node: Node) -> Node:
    """`x.str.lower()` or `np.sqrt(x)`."""
    owner, name, arguments = node.this, node.expression.name.lower(), node.expression.expressions
    is_text = isinstance(owner, exp.Dot) and owner.name == "str"
    owner = owner.this if is_text else owner
    if isinstance(owner, exp.Identifier) and owner.name in _LIBRARIES:
        return _function("ln" if name == "log" else name, arguments)
    if isinstance(owner, exp.Dot):
        owner = _attribute([owner.this.name, owner.name])
    elif isinstance(owner, exp.Identifier):
        owner = exp.column(owner.name)
    if name == "astype":
        [kind] = arguments
        return _function(kind.name.lower().rstrip("0123456789"), [owner])
    return _function("regexp_match" if name == "contains" else name, [owner, *arguments])


def _function(name: str, arguments: list[Node]) -> Node:
    first = arguments[0] if arguments else None
    if name in MEASURES and isinstance(first, exp.Column) and first.name.lower() in GEOMETRY_NAMES:
        return exp.column(MEASURES[name])
    is_of_shape = isinstance(first, exp.Column) and first.name.lower() in GEOMETRY_NAMES
    if is_of_shape and name.partition("_")[0] in ("area", "length", "perimeter"):
        return exp.column(f"${name}")  # as in area_km2(geometry)
    match name, arguments:
        case "only_where", [statistic, test] if is_statistic(statistic):
            return exp.Filter(this=statistic, expression=exp.Where(this=test))
        case "only_where", [value, test]:
            value = exp.Literal.number(1) if isinstance(value, exp.Star) else value
            return exp.Case(ifs=[exp.If(this=test, true=value)])
        case "count", [test] if isinstance(test.unnest(), CONDITIONS):
            return call("count_if", test)
        case "percentile", [value, exp.Literal() as level] if level.is_number:
            share = float(level.name) / (100 if float(level.name) > 1 else 1)
            return call("quantile", value, exp.Literal.number(share))
        case "mean" | "average" | "weighted_mean", [value, exp.EQ() as weight]:
            return call("weighted_mean", value, weight.expression)  # weights=people
        case "if" | "iif" | "where" | "ifelse" | "if_else", [test, then, otherwise]:
            return exp.Case(ifs=[exp.If(this=test, true=then)], default=otherwise)
        case "isin", [value, options]:
            listed = options.expressions if isinstance(options, exp.Tuple) else [options.unnest()]
            return exp.Paren(this=exp.In(this=value, expressions=listed))
        case "between", [value, low, high]:
            return exp.Paren(this=exp.Between(this=value, low=low, high=high))
        case "minimum" | "maximum", [value]:
            return call(name[:3], value)
        case "min" | "max", [_, _, *_]:
            return call("least" if name == "min" else "greatest", *arguments)
        case "clamp", [low, value, high]:
            return call("clip", value, low, high)
        case "count", [exp.Distinct() as distinct]:
            return call("count_distinct", *distinct.expressions)
        case "count", [exp.Star()]:
            return call("count")
    return call(SPELLINGS.get(name, name), *arguments)
