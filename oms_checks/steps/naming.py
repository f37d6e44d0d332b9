"""Which operations a step's name may mean, as people write such names."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from oms_checks.core.findings import Json
from oms_checks.steps.operations import OPERATIONS
from oms_checks.steps.operations.base import Operation, snake
from oms_checks.steps.operations.columns import Calculate

_TOOLS = "native qgis gdal ogr st sf gpd pd pandas geopandas shapely postgis arcpy"
_VERBS = "calculate calc compute measure add get apply create make build derive generate"
_FILLER = {*_TOOLS.split(), *_VERBS.split(), "the", "of", "each", "feature", "a", "an"}
_METHODS = ("geodesic", "planar")
# With one of these in its name, a step does something else than its other words say.
_CHANGES_MEANING = re.compile(
    "network|route|routing|travel|drive|driving|walk|walking|isochrone|raster|zonal|pixel|kernel"
    "|not|non|un.+|except|without|outside|beyond|farthest|furthest|inverse|random|sample|weighted"
    "|hex.*|h3|concave|cluster.*|outlier|fuzzy|rolling|moving|cumulative|lag|matrix|focal|"
    "and|then|or"
)
_ADJECTIVES = (["zonal"], ["focal"])  # `zonal_area` is not a zonal statistic and then an area
_MOST_WORDS = 10


class Meaning(NamedTuple):
    kind: type[Operation]
    preset: Json


class Parse(NamedTuple):
    meanings: tuple[Meaning, ...]  # one after the other
    is_guess: bool  # some of its words were not understood


def _words(text: str) -> list[str]:
    """In the singular, and without the words that say nothing."""
    words = [re.sub("ies$", "y", word) for word in snake(text).split("_") if word]
    words = [re.sub("(?<=[a-z]{2}[^su])s$", "", word) for word in words]
    return [word for word in words if word not in _FILLER] or words


def _presets(kind: type[Operation]) -> dict[str, Json]:
    own = vars(kind).get("presets", {})
    return {alias: preset for aliases, preset in own.items() for alias in aliases.split()}


def spellings(kind: type[Operation]) -> list[str]:
    return [kind.name, *vars(kind).get("aliases", "").split(), *_presets(kind)]


@cache
def _meanings() -> dict[str, list[Meaning]]:
    found: dict[str, list[Meaning]] = defaultdict(list)
    for kind in OPERATIONS:
        for alias in spellings(kind):
            meaning = Meaning(kind, _presets(kind).get(alias, {}))
            if meaning not in (known := found["".join(_words(alias))]):
                known.append(meaning)
    return dict(found)


def _meant(words: list[str]) -> list[Meaning]:
    return _meanings().get("".join(words), [])


def parses(operation: str, nouns: Collection[str], *, has_raster: bool = False) -> Iterator[Parse]:
    """The likeliest first. `nouns` are the step's inputs and outputs, which its name may repeat."""
    words = _words(operation)[: _MOST_WORDS + 1]
    method = next(({"method": word} for word in words if word in _METHODS), {})
    words = [word for word in words if word not in _METHODS]
    if not words or len(words) > _MOST_WORDS:
        return
    named = {word for noun in nouns for word in _words(noun)}
    bare = words[:1] + [word for word in words[1:] if word not in named]
    plain = [word for word in bare if word not in ("raster", "dem") or not has_raster] or bare
    for kept in (words, bare, plain):
        yield from (Parse((m._replace(preset=m.preset | method),), False) for m in _meant(kept))
    if _meant(words) or _meant(plain):
        return
    for parts in _splits([word for word in words if word not in ("and", "then")]):
        if not any(part in _ADJECTIVES for part in parts[:-1]):
            yield from (Parse(chain, False) for chain in product(*map(_meant, parts)))
    if not any(map(_CHANGES_MEANING.fullmatch, words)) and not near_miss(operation):
        spans = [(a, b) for a in range(len(words)) for b in range(len(words), a, -1)]
        for start, end in spans:
            meanings = _meant(words[start:end])
            yield from (Parse((m._replace(preset=m.preset | method),), True) for m in meanings)
        if snake(operation).split("_")[0] in _VERBS.split():
            yield Parse((Meaning(Calculate, {}),), True)


def _splits(words: list[str]) -> Iterator[list[list[str]]]:
    """Into two or three names of operations, as in `buffer_dissolve`."""
    for first in range(len(words) - 1, 0, -1):
        if _meant(words[:first]) and _meant(words[first:]):
            yield [words[:first], words[first:]]
    for first, second in product(range(1, len(words)), repeat=2):
        parts = [words[:first], words[first:second], words[second:]]
        if all(map(_meant, parts)):
            yield parts


@cache
def near_miss(operation: str) -> str | None:
    """The name with its one misspelt word corrected, if that makes it a known one."""
    written = snake(operation).split("_")[:_MOST_WORDS]
    known = {word for kind in OPERATIONS for name in spellings(kind) for word in name.split("_")}
    known |= _FILLER
    for index, word in enumerate(written):
        if word not in known and _words(word)[0:1] != [] and _words(word)[0] not in known:
            for meant in (other for other in sorted(known) if is_slip(word, other)):
                corrected = "_".join([*written[:index], meant, *written[index + 1 :]])
                if _meant(_words(corrected)):
                    return corrected
    return None


def is_slip(written: str, meant: str) -> bool:
    """Whether one letter is lost, added or wrong, or two are swapped."""
    if len(meant) < 4 or abs(len(written) - len(meant)) > 1 or written == meant:
        return False
    matcher = difflib.SequenceMatcher(None, written, meant)
    same = sum(block.size for block in matcher.get_matching_blocks())
    is_swap = sorted(written) == sorted(meant)
    return same >= max(len(written), len(meant)) - 1 and (is_swap or len(meant) > 4)
