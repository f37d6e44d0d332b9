"""Read a Jupyter notebook's code as one script, whose lines are counted through all its cells."""

from __future__ import annotations

import json
import re
from typing import Any

# A cell under one of these is still Python, and runs in the notebook's own variables.
_KEEPS_PYTHON = re.compile(r"\s*(?!%%|\s)|\s*%%(time|capture|prun)\b")
_MAGIC = re.compile(r"^([ \t]*)(?:[\w.]+ *= *)?(?:!(?!=)|%+[a-zA-Z]+(?=$|[ \t]+[^)\]]))", re.M)


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def code_cells(content: bytes) -> list[str]:
    """The text of each code cell. What is not a notebook raises ValueError."""
    notebook: Any = json.loads(content)
    try:
        return ["".join(x["source"]) for x in notebook["cells"] if x["cell_type"] == "code"]
    except (KeyError, TypeError):
        raise ValueError("it has no list of cells") from None


def as_script(cells: list[str]) -> str:
    """IPython's own commands become comments, and every line keeps its number."""
    return "\n".join(
        _MAGIC.sub(r"\1pass  # ", cell)
        if _KEEPS_PYTHON.match(cell)
        else re.sub("(?m)^", "# ", cell)
        for cell in cells
    )


def place_of(cells: list[str], line: int) -> str:
    """Where a line of the script is in the notebook."""
    for number, cell in enumerate(cells, 1):
        if line <= (length := cell.count("\n") + 1):
            return f"code cell {number}, line {line}"
        line -= length
    return "its last cell"
