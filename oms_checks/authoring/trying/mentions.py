"""The files and folders that a script and its arguments name, before anything has run."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

_QUOTED = re.compile(r""""([^"\n]{1,300})"|'([^'\n]{1,300})'""")
_BARE = re.compile(r"""[^\s"'`=,;:()<>|&\[\]]{1,300}""")
_VARIABLE = re.compile(r"\$?\{[^{}]*\}|\$\w+|%[sd]")
_CLIMBS = re.compile(r"(?<![\w.])\.\.(?!\.)|\.parent\b|dirname\b")


@dataclass(frozen=True)
class Mentions:
    text: str  # the script and the code beside it that it names
    arguments: Sequence[str]

    @cached_property
    def words(self) -> set[str]:
        """Everything that could be a path."""
        quoted = (double or single for double, single in _QUOTED.findall(self.text))
        given = (part for word in self.arguments for part in (word, word.partition("=")[2]))
        found = {*quoted, *_BARE.findall(self.text), *given}
        return {word for word in found if word.strip("./") and "\0" not in word}

    @cached_property
    def _names(self) -> set[str]:
        return {part for word in self.words for part in word.split("/")}

    @cached_property
    def _stems(self) -> set[str]:
        return {name.partition(".")[0] for name in self._names if name.lower().endswith(".shp")}

    @cached_property
    def _patterns(self) -> set[str]:
        """`*.tif`, and names with a variable in them, such as `roads_{year}.gpkg`."""
        patterns = (_VARIABLE.sub("*", name) for name in self._names)
        return {pattern for pattern in patterns if re.search(r"\*.*\.\w+$", pattern)}

    def names(self, name: str) -> bool:
        """Whether a file or folder of this name is mentioned. A Shapefile's sidecars count."""
        return (
            name in self._names
            or name.partition(".")[0] in self._stems
            or any(fnmatchcase(name, pattern) for pattern in self._patterns)
        )

    @cached_property
    def levels_up(self) -> int:
        """How far above its folder the script may reach, by `..` or from its own path."""
        lines = [*self.text.splitlines(), *self.arguments]
        indexed = (int(level) for level in re.findall(r"\.parents\[(\d)\]", self.text))
        return max([0, *indexed, *(len(_CLIMBS.findall(line)) for line in lines)])

    def found_from(self, folder: Path) -> int:
        """How many of the relative paths lead somewhere from this folder."""
        relative = (word for word in self.words if not word.startswith("/"))
        return sum(os.path.exists(folder / word) for word in relative)  # noqa: PTH110

    def absolute_files(self) -> Iterator[Path]:
        """Those that exist now."""
        for word in sorted(self.words):
            if word.startswith(("/", "~/")) and os.path.isfile(os.path.expanduser(word)):  # noqa: PTH111, PTH113
                yield Path(word).expanduser().resolve()
