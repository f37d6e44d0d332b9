"""Write an expression as SQL over known columns, converting values as a reader would expect."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import pyarrow as pa
from sqlglot import exp

from oms_checks.core.errors import ColumnMissing
from oms_checks.core.limits import TEXT_CHARACTERS
from oms_checks.core.text import did_you_mean, listing, spelling
from oms_checks.datasets import arrays
from oms_checks.datasets.expressions.functions import FUNCTIONS, ValueType
from oms_checks.datasets.expressions.spelling import (
    ARITHMETIC,
    COMPARISONS,
    CONDITIONS,
    TESTS,
    Node,
    call,
)
from oms_checks.datasets.expressions.syntax import DIALECT, Expression

_NUMBERS = (ValueType.INTEGER, ValueType.NUMBER)
_NOISE = 1e-12  # relative: fractions this close are equal


def kind_of(arrow_type: Any) -> ValueType:
    if pa.types.is_boolean(arrow_type):
        return ValueType.BOOLEAN
    if arrays.is_numeric(arrow_type):
        return ValueType.INTEGER if pa.types.is_integer(arrow_type) else ValueType.NUMBER
    return ValueType.TEXT if arrays.is_text(arrow_type) else ValueType.OTHER


def resolve_columns(expression: Expression, known: list[str]) -> Expression:
    """With each column spelt as in `known`. `"farm"` is text where it names no column."""
    tree = exp.Paren(this=expression.tree.copy())
    for node in list(tree.find_all(exp.Column)):
        if name := spelling(node.name, known):
            node.replace(exp.column(name, quoted=True))
        elif node.meta.get("owner") and node.name in ("area", "length"):
            node.replace(exp.column(f"${node.name}", quoted=True))
        elif is_text(node):
            node.replace(exp.Literal.string(node.name))
        elif not node.name.startswith("$"):
            raise ColumnMissing(
                f"there is no column {node.name!r}{did_you_mean(node.name, known)}",
                fix=f"name one of its columns: {listing(known, most=12) or 'it has none'}",
            )
    return Expression(expression.text, tree.this)


def is_text(node: Node) -> bool:
    """Whether this name is in double quotes, and stands where a value would."""
    if not node.this.quoted:
        return False
    if isinstance(node.parent, exp.Anonymous):
        return bool(node.index)
    return isinstance(node.parent, (*TESTS, exp.If, exp.Case)) and node.arg_key != "this"


def to_sql(
    tree: Node,
    columns: Mapping[str, tuple[str, ValueType]] | None,
    *,
    nulls_as_in_pandas: bool = False,
    numbers_as_in_pandas: bool = False,
    forgive_noise: bool = False,
    nudge: float = 0,
) -> str:
    """`columns` gives each column's name in the database and its kind. A query has no need of it.

    In pandas a comparison with null is false, and `!=` is true. There a division by zero is
    infinite, and a remainder has the divisor's sign. `nudge` moves each number, by that share,
    before it is rounded: a result that this changes is a tie.
    """
    top = exp.Paren(this=tree.copy())
    for node in reversed(list(top.this.dfs())):
        parent, key, index = node.parent, node.arg_key, node.index
        new = _converted(node, columns, nudge)
        kind = new.meta.get("kind") or _kind(new)
        if forgive_noise and isinstance(new, COMPARISONS):
            new = _forgiving(new)
        if nulls_as_in_pandas and isinstance(node, TESTS):
            new = call("coalesce", new, exp.Boolean(this=isinstance(node, exp.NEQ)))
        if numbers_as_in_pandas and isinstance(new, exp.Div | exp.Mod):
            new = _as_in_pandas(new)
        new.meta["kind"] = kind
        if new is not node:
            parent.set(key, new, index)
    return DIALECT.generate(top.this, copy=False, identify=True, comments=False)


def _of(node: Node) -> ValueType:
    kind: ValueType = node.meta.get("kind", ValueType.OTHER)
    return kind


def _kind(node: Node) -> ValueType:
    if isinstance(node, (*CONDITIONS, exp.Boolean)):
        return ValueType.BOOLEAN
    if isinstance(node, exp.Literal):
        return ValueType.TEXT if node.is_string else ValueType.INTEGER
    if isinstance(node, exp.Cast):
        if node.to.is_type(*exp.DataType.TEXT_TYPES):
            return ValueType.TEXT
        if node.to.is_type(*exp.DataType.INTEGER_TYPES):
            return ValueType.INTEGER
        return ValueType.NUMBER if node.to.is_type(*exp.DataType.REAL_TYPES) else ValueType.OTHER
    if isinstance(node, exp.Anonymous):
        return FUNCTIONS[node.name].gives or _of(node.expressions[0])
    if isinstance(node, ARITHMETIC):
        kinds = {_of(item) for item in node.iter_expressions()}
        if ValueType.OTHER in kinds:
            return ValueType.OTHER
        is_whole = kinds == {ValueType.INTEGER} and not isinstance(node, exp.Div)
        return ValueType.INTEGER if is_whole else ValueType.NUMBER
    if isinstance(node, exp.Case):
        return _of(node.args["ifs"][0].args["true"])
    return (
        _of(node.this) if isinstance(node, exp.Paren | exp.Window | exp.Filter) else ValueType.OTHER
    )


def _cast(node: Node, to: str) -> Node:
    cast = exp.Cast(this=node, to=exp.DataType.build(to))
    cast.meta["kind"] = _kind(cast)
    return cast


def _as_number(node: Node) -> Node:
    if _of(node) is ValueType.BOOLEAN:
        return _cast(node, "BIGINT")
    return _cast(node, "DOUBLE") if _of(node) is ValueType.TEXT else node


def _as_text(node: Node) -> Node:
    return node if _of(node) is ValueType.TEXT else _cast(node, "TEXT")


def _capped(text: Node) -> Node:
    """Text that is joined to itself again and again would fill any memory."""
    return call("left", text, exp.Literal.number(TEXT_CHARACTERS))


def _converted(
    node: Node, columns: Mapping[str, tuple[str, ValueType]] | None, nudge: float
) -> Node:
    if isinstance(node, exp.Column) and columns is not None:
        name, kind = columns[node.name]
        found = exp.column(name)
        found.meta["kind"] = kind
        return found
    if isinstance(node, exp.Literal) and not node.is_string and not node.name.isdigit():
        return _cast(exp.Literal.string(node.name), "DOUBLE")
    if isinstance(node, exp.DataType) and node.is_type(*exp.DataType.REAL_TYPES):
        return exp.DataType.build("DOUBLE")
    operands = list(node.iter_expressions())
    kinds = [_of(item) for item in operands]
    adds_texts = isinstance(node, exp.Add) and set(kinds) == {ValueType.TEXT}
    if adds_texts or isinstance(node, exp.DPipe):
        return _capped(exp.DPipe(this=_as_text(node.this), expression=_as_text(node.expression)))
    if isinstance(node, ARITHMETIC):
        _convert_operands(node, _as_number)
        if isinstance(node, exp.Div | exp.Mod):
            divisor = call("nullif", node.expression, exp.Literal.number(0))
            divisor.meta["kind"] = _of(divisor.expressions[0])
            node.set("expression", divisor)
    elif isinstance(node, exp.Like | exp.ILike):
        node.set("this", _as_text(node.this))
    elif isinstance(node, TESTS) and any(kind in _NUMBERS for kind in kinds):
        _convert_operands(node, _as_number)
    elif isinstance(node, exp.Anonymous) and operands:
        return _converted_call(node, nudge)
    return node


def _convert_operands(node: Node, convert: Any) -> None:
    for item in list(node.iter_expressions()):
        key, index = item.arg_key, item.index
        node.set(key, convert(item), index)


def _converted_call(node: Node, nudge: float) -> Node:
    first, takes = node.expressions[0], FUNCTIONS[node.name].takes
    if takes and not isinstance(first, exp.Distinct):
        first = _as_text(first) if takes is ValueType.TEXT else _as_number(first)
    if nudge and node.name == "round" and _of(first) in _NUMBERS:
        factor = _cast(exp.Literal.string(repr(1 + nudge)), "DOUBLE")
        first = exp.Mul(this=exp.Paren(this=first), expression=factor)
        first.meta["kind"] = ValueType.NUMBER
    node.set("expressions", first, 0)
    return _capped(node) if node.name in ("concat", "replace") else node


def _as_in_pandas(node: Node) -> Node:
    divisor = node.expression.expressions[0]  # without its guard against zero
    if isinstance(node, exp.Div):
        return call(
            "nullif", exp.Div(this=node.this, expression=divisor), exp.Literal.string("NaN")
        )
    return (node + divisor.copy()) % divisor.copy() if not divisor.find(exp.Mod) else node


def _forgiving(node: Node) -> Node:
    """0.1 + 0.2 = 0.3. The operands are repeated, so those with a comparison inside are spared."""
    left, right = node.this, node.expression
    kinds = {_of(left), _of(right)}
    is_flat = not (left.find(*COMPARISONS) or right.find(*COMPARISONS))
    if ValueType.NUMBER not in kinds or not kinds <= set(_NUMBERS) or not is_flat:
        return node
    near = call("abs", left - right) <= call("abs", right.copy()) * _NOISE
    fractions = reduce(exp.or_, (call("trunc", side.copy()).neq(side) for side in (left, right)))
    is_finite = call("abs", right.copy()) < 1e308
    when_equal = exp.Boolean(this=isinstance(node, exp.EQ | exp.LTE | exp.GTE))
    test = exp.If(this=exp.and_(near, fractions, is_finite), true=when_equal)
    return exp.Case(ifs=[test], default=node)
