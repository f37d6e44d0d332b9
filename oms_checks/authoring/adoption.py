"""Wrap a script that exists, and stays as it is: what it reads, what it needs and how it starts."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from oms_checks.authoring.intake import main_file, parts_of
from oms_checks.core.clutter import is_clutter_name
from oms_checks.core.encodings import decode_text
from oms_checks.core.environments import is_environment
from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Json
from oms_checks.core.secrets import find_in_text
from oms_checks.datasets.formats import OFTEN_DATA, READABLE, Format, by_name, is_named_data_folder
from oms_checks.execution.watcher.probe import notebooks

CODE = (".py", ".r", ".sh", ".bash", ".sql")
_DATA = {*READABLE, Format.RASTER, Format.SPREADSHEET} - {Format.JSON}


@dataclass(frozen=True)
class Script:
    base: Path  # the folder that its paths start from
    name: str
    text: str  # its own, and that of its helpers
    outputs: list[str]
    sources: list[Path]
    helpers: list[str]

    def relative(self, path: Path) -> str | None:
        absolute = path.parent.resolve() / path.name
        if not absolute.is_relative_to(self.base):
            return None
        return absolute.relative_to(self.base).as_posix()

    @property
    def needs(self) -> dict[str, Path]:
        """Every file that it opens, at the place where it looks for it."""
        files: dict[str, Path] = {}
        for path in self.sources:
            if name := self.relative(path):
                files |= parts_of(path, name)
        return files | {name: self.base / name for name in self.helpers}

    def start(self, command: str | None) -> Json:
        """Its entries of `runtime.implementation`."""
        suffix, first = Path(self.name).suffix.lower(), self.text.partition("\n")[0]
        if command and any(find_in_text(command)):
            raise OmsError("--command holds a credential", fix="have the script read a variable")
        if command:
            try:
                return {"pipeline": self.name, "command": shlex.split(command)}
            except ValueError as error:
                raise OmsError(
                    f"--command cannot be split: {error}", fix="close its quotes"
                ) from None
        if suffix in (".py", ".sql", ".ipynb"):
            return {"pipeline": self.name}
        shebang = first[2:].split() if first.startswith("#!") else []
        named = [Path(word).name for word in shebang if word[0] != "-"]
        usual = {".r": "Rscript", ".sh": "bash", ".bash": "bash"}.get(suffix)
        if not (program := next((word for word in named if word != "env"), usual)):
            raise OmsError(f"we cannot tell what runs {self.name}", fix="say so with --command")
        flags = (
            [word for word in first.split()[1:] if re.fullmatch("-[a-z]+", word)] if named else []
        )
        return {"pipeline": self.name, "command": [program, *flags, self.name]}


def inspect_script(
    script: Path, root: Path, outputs: Sequence[Path], sources: Sequence[Path]
) -> Script:
    """Without `sources`, they are the data files whose names the script has in it."""
    if not script.is_file():
        raise OmsError(f"{script} does not exist", fix="name the script that does the analysis")
    places = (root.resolve(), Path.cwd(), script.resolve().parent)
    base = next(place for place in places if script.resolve().is_relative_to(place))
    blank = Script(base, script.resolve().relative_to(base).as_posix(), "", [], [], [])
    if not outputs:
        raise OmsError("the script's outputs are not named", fix="give each with --output")
    names = [blank.relative(path) or blank.relative(base / path) or "" for path in outputs]
    if "" in names:
        raise OmsError(
            f"{outputs[names.index('')]} is outside {base}",
            fix="run this in a folder that holds the script and its files",
        )
    given = [main_file(path) for path in sources]
    skipped = {blank.name, *names}
    for name in names:
        skipped.update(parts_of(base / name, name))
    around = [name for name in _files(base) if name not in skipped]
    text, found = text_of(script), list[str]()
    while new := [name for name in around if name not in found and _is_named(name, text, around)]:
        found += new
        text += "".join(f"\n{text_of(base / name)}" for name in new if name.lower().endswith(CODE))
    data = [name for name in found if by_name(name) in _DATA or name.lower().endswith(OFTEN_DATA)]
    made = [name for name in data if _is_intermediate(base / name, script, text)]
    chosen = given or [base / name for name in data if name not in made]
    if not chosen:
        raise OmsError(
            f"{script} names no data file that is here", fix="give each input with --source"
        )
    inputs = [part for path in chosen for part in parts_of(path, path.name).values()]
    own = {*made, *map(blank.relative, inputs)}
    found += [name for name in around if name not in found and _is_beside(base / name, chosen)]
    helpers = [part for name in found if name not in own for part in parts_of(base / name, name)]
    studied = Script(base, blank.name, text, names, chosen, list(dict.fromkeys(helpers)))
    if base == root.resolve():
        _refuse_links_out(studied.needs, base)
    return studied


def _refuse_links_out(files: Mapping[str, Path], base: Path) -> None:
    for name, path in files.items():
        if not path.resolve().is_relative_to(base):
            raise OmsError(
                f"{name} is a link to a file outside {base}",
                fix="put a copy in its place, or name a new folder to copy the work to",
            )


def _is_beside(file: Path, sources: Sequence[Path]) -> bool:
    """Named like a source in a format that we do not read, as `roads.dat` is like `roads.tab`."""
    return (
        by_name(file.name) not in _DATA
        and not file.name.lower().endswith((*CODE, *OFTEN_DATA))
        and not is_clutter_name(file.name)
        and any(
            by_name(source.name) not in READABLE
            and source.parent.resolve() == file.parent
            and file.name.startswith(f"{source.stem}.")
            for source in sources
        )
    )


def _is_intermediate(file: Path, script: Path, text: str) -> bool:
    """Whether the script names it twice, to write it and to read it, and it is the newer file."""
    return text.count(file.name) > 1 and file.stat().st_mtime > script.stat().st_mtime


def text_of(path: Path) -> str:
    if notebooks.is_notebook(path.name):
        try:
            return "\n".join(notebooks.code_cells(read_limited(path)))
        except ValueError as error:
            fix = "open it in Jupyter, and save it again"
            raise OmsError(f"{path} cannot be read as a notebook: {error}", fix=fix) from None
    return decode_text(read_limited(path))


def _files(base: Path) -> Iterator[str]:
    """A folder such as `roads.gdb` counts as one."""
    for folder, folders, files in os.walk(base):
        folders[:] = sorted(
            f for f in folders if f[0] not in "._" and not is_environment(Path(folder, f))
        )
        datasets = [name for name in folders if is_named_data_folder(Path(folder, name))]
        folders[:] = [name for name in folders if name not in datasets]
        yield from (
            Path(folder, name).relative_to(base).as_posix()
            for name in sorted([*files, *datasets])
            if name[0] != "."
        )


def _is_named(name: str, text: str, around: list[str]) -> bool:
    """By its path or a pattern; by its name, if no other file has that; or as a Python module."""
    path = Path(name)

    def has(word: str) -> bool:
        return word in text and bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w.-])", text))

    imported = " ".join(re.findall(r"^\s*(?:import|from) .+", text, re.MULTILINE))
    modules = {path.stem, path.parts[0], *path.parts[-2:-1]} - {"__init__"}
    if path.suffix == ".py" and not modules.isdisjoint(re.findall(r"\w+", imported)):
        return True
    globs = re.findall(r"(?<![\w./-])[\w./-]*\*[\w*-]*\.\w+", text)
    if any(fnmatchcase(name, pattern.removeprefix("./")) for pattern in globs):
        return True
    if not path.suffix:
        return False
    return has(name) or (has(path.name) and sum(Path(x).name == path.name for x in around) == 1)
