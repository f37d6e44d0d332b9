"""A table that is changed into a copy which nothing uses, while the original goes on."""

from __future__ import annotations

import ast
from typing import Any

from ... import source
from ...describing import crs_name, is_table, shapes_of
from ...wrapping import Call, on


@on("filter", "dropna", "drop_duplicates", "clip", "dissolve", "to_crs", "set_crs", "sort_values")
def result_never_used(call: Call) -> None:
    statement, table = source.statement(call.site), call.subject
    if not isinstance(statement, (ast.Assign, ast.Expr)) or not is_table(call.result):
        return
    if not is_table(table) or call.result is table or not (change := _change(call)):
        return
    node: Any = statement.value
    node = node.func.value if source.called_name(node) == "copy" else node
    if source.called_name(node) == call.name:
        original = getattr(node.func, "value", None)
    else:
        original = node.value if isinstance(node, ast.Subscript) and call.name == "filter" else None
    if not isinstance(original, ast.Name) or not _is_dropped(call.site.file, statement):
        return
    if any(x.lineno > (statement.end_lineno or 0) for x in _uses(call.site.file, original.id)):
        effect = f"the result, {change}, is never used, and `{original.id}` goes on unchanged"
        call.warn("result_unused", effect, "use the result from here on, or delete the line")


def _change(call: Call) -> str | None:
    before, after = call.subject, call.result
    if len(after) != len(before):
        return f"with {len(after):,} rows in place of {len(before):,}"
    if call.name in ("to_crs", "set_crs") and shapes_of(before).crs != shapes_of(after).crs:
        return f"in {crs_name(shapes_of(after).crs)}"
    return None if after.index.equals(before.index) else "in another order"


def _uses(file: str, name: str) -> list[Any]:
    return [x for x in source.nodes(file) if isinstance(x, ast.Name) and x.id == name]


def _is_dropped(file: str, statement: Any) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call)
    target = statement.targets[0]
    is_named = isinstance(target, ast.Name) and not target.id.startswith("_")
    return is_named and len(_uses(file, target.id)) == 1 and not source.is_imported(file)
