"""Run a Jupyter notebook from top to bottom, as a program, and leave its file as it is.

    python -m oms_checks.execution.notebook KERNEL_PYTHON NOTEBOOK

The kernel starts in the notebook's folder, as it does in Jupyter, and with none of the user's own
IPython settings. What the cells print is passed on, and the first error ends the run with code 1.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from oms_checks.core.encodings import decode_text
from oms_checks.execution.watcher.probe.notebooks import code_cells

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# Each cell is compiled under the notebook's name, at its place in the whole, for the watcher.
_NUMBER_THE_LINES = """
def _number_the_lines(shell, path, cells):
    starts, before, padding = {{}}, 0, []
    for text in cells:
        blank = text[: len(text) - len(text.lstrip())].count("\\n")  # IPython drops those lines
        starts.setdefault(text, []).append(before + blank)
        before += text.count("\\n") + 1
    usual = shell.compile.get_code_name

    def begin(info):
        padding[:] = ["\\n"] * starts[info.raw_cell].pop(0) if starts.get(info.raw_cell) else []

    shell.events.register("pre_run_cell", begin)
    shell.compile.get_code_name = lambda raw, *rest: path if raw in starts else usual(raw, *rest)
    parse = shell.compile.ast_parse
    shell.compile.ast_parse = lambda code, filename="<unknown>", **options: parse(
        "".join(padding) * (filename == path) + code, filename=filename, **options
    )

_number_the_lines(get_ipython(), {path!a}, {cells!a})
del _number_the_lines
"""


class _Client(NotebookClient):
    def output(self, outs: Any, msg: Any, display_id: Any, cell_index: int) -> None:
        if msg["msg_type"] == "stream":
            stream = sys.stderr if msg["content"]["name"] == "stderr" else sys.stdout
            print(_COLOURS.sub("", msg["content"]["text"]), end="", file=stream, flush=True)


def run_notebook(python: str, path: Path) -> str | None:
    """What went wrong, if anything did."""
    try:
        cells = code_cells(content := path.read_bytes())
        notebook = nbformat.reads(decode_text(content), 4)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        return f"{path} cannot be read as a notebook: {error}"
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if language.lower() != "python":
        return f"{path} is in {language}: give a `command` that runs it, such as `jupyter execute`"
    if subprocess.run([python, "-c", "import ipykernel"], capture_output=True).returncode:
        return "ModuleNotFoundError: No module named 'ipykernel'"
    first = _NUMBER_THE_LINES.format(path=str(path.absolute()), cells=cells)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(first))  # type: ignore[no-untyped-call]
    started: list[str] = []  # the type of each cell
    with tempfile.TemporaryDirectory() as settings:
        client = _Client(notebook, _manager(python, settings), skip_cells_with_tag="skip-execution")
        client.on_cell_start = lambda cell, **_: started.append(cell.cell_type)
        environment = {**os.environ, "IPYTHONDIR": settings}
        try:
            client.execute(cwd=path.absolute().parent, env=environment, cleanup_kc=True)
        except CellExecutionError as error:
            if (error.ename, error.evalue) not in (("SystemExit", "0"), ("SystemExit", "")):
                cause = _COLOURS.sub("", f"{error.ename}: {error.evalue}")
                return f"{path} stopped in code cell {started.count('code') - 1}:\n{cause}"
        except RuntimeError as error:
            return f"the kernel of {path} ended: {error}"
    return None


def _manager(python: str, folder: str) -> AsyncKernelManager:
    manager = AsyncKernelManager(connection_file=str(Path(folder, "kernel.json")))
    quiet = ("--HistoryManager.enabled=False", "--IPKernelApp.log_level=ERROR")
    command = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}", *quiet]
    manager._kernel_spec = KernelSpec(argv=command, language="python")
    return manager


if __name__ == "__main__":
    sys.exit(run_notebook(sys.argv[1], Path(sys.argv[2])))
