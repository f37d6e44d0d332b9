"""What must be noted while a graph is being built, for the hazards of the routes over it."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any

from . import journal
from .describing import is_table
from .journal import Site
from .wrapping import Call, hidden, on

_MOST_REPLACED = 10_000

# By a graph's id and an attribute: for a pair of nodes, its old value and the line that raised it.
replaced: dict[tuple[int, Any], dict[Any, tuple[Any, Site]]] = {}
one_way_columns: list[tuple[str, int, int]] = []  # a name, the rows that it marks, and all rows


def watch_add_edge(graph_class: Any) -> None:
    """It is called for every edge, so its wrapper does little unless the edge is already there."""
    original = graph_class.add_edge

    def add_edge(self: Any, u_of_edge: Any, v_of_edge: Any, **attr: Any) -> Any:
        try:
            if attr and v_of_edge in self._adj.get(u_of_edge, ()):
                _note_replaced(self, (u_of_edge, v_of_edge), attr, sys._getframe(1))
        except Exception:
            pass
        try:
            return original(self, u_of_edge, v_of_edge, **attr)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    graph_class.add_edge = functools.wraps(original)(hidden(add_edge))


def _note_replaced(graph: Any, ends: tuple[Any, Any], new: dict[str, Any], frame: Any) -> None:
    if not (file := journal.own_files[frame.f_code.co_filename]):
        return
    for name, was in graph._adj[ends[0]][ends[1]].items():
        if isinstance(was, (int, float)) and new.get(name, was) > was:
            found = replaced.setdefault((id(graph), name), {})
            if len(found) < _MOST_REPLACED:
                found.setdefault(ends, (was, Site(file, frame.f_lineno, "add_edge")))


@on("read_file", "read_parquet", "read_csv")
def remember_one_way_column(call: Call) -> None:
    table = call.result
    if not is_table(table):
        return
    for name in table.columns:
        if re.fullmatch("(is_?)?one.?way", str(name), re.I):
            marked = table[name].astype(str).str.lower().isin(["yes", "true", "1", "-1", "y", "t"])
            if marked.any():
                one_way_columns[:] = [(name, int(marked.sum()), len(table))]
