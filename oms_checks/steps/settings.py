"""Which of an operation's settings a key of a step means, as people write such keys."""

import re
from functools import cache, lru_cache
from typing import Any, Literal, get_args, get_origin

from oms_checks.steps.operations.base import Distance, Operation, snake

_SAME = {
    "field": "column col attribute attr",
    "centre": "center centroid",
    "cell": "pixel",
    "metre": "meter",
    "distance": "dist",
    "max": "maximum",
    "min": "minimum",
    "output": "out result new",
    "oneway": "one_way",
    "nodata": "no_data",
    "vertex": "vertice",
}
_SAY_NOTHING = frozenset(
    {"use", "include", "included", "add", "with", "apply", "by", "of", "the", "name", "only"}
    | {"method", "mode", "rule", "type", "policy", "handling", "strategy"}
)


@cache
def setting_names(kind: type[Operation]) -> dict[str, str]:
    """The field that each name of a setting means."""
    fields = kind.model_fields
    others = {alias: name for name in fields for alias in setting_property(kind, name, "also")}
    return others | {name: name for name in fields}


def setting_property(kind: type[Operation], name: str, what: str) -> Any:
    extra = kind.model_fields[name].json_schema_extra
    return extra[what] if isinstance(extra, dict) else ()


def takes_distance(kind: type[Operation], name: str) -> bool:
    annotation = kind.model_fields[name].annotation
    options = (annotation, *get_args(annotation))
    return any(Distance in (item, *get_args(item)) for item in options)


def choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [word for part in get_args(annotation) for word in choices(part)]


@lru_cache(maxsize=4096)
def gist(text: str) -> frozenset[str]:
    """Its words in the singular, each in one spelling, without those that say nothing."""
    text = re.sub("(?<=[a-z]{2}[^su_])s(?=_|$)", "", text)
    for word, others in _SAME.items():
        text = re.sub(f"(?<![^_])({others.replace(' ', '|')})(?![^_])", word, text)
    return frozenset(text.split("_")) - _SAY_NOTHING or frozenset(text.split("_"))


def name_like(kind: type[Operation], key: str, value: object) -> str | None:
    """The one setting with a name of the same words, as `distance_col` has `distance_field`."""
    words = gist(key)
    found = {name for alias, name in setting_names(kind).items() if gist(alias) == words}
    if words == {"field"} and isinstance(value, str) and "output_field" in found:
        return "output_field"
    is_list = isinstance(value, list | dict)  # `columns` are not a `column`
    return found.pop() if len(found) == 1 and not is_list else None


def word_like(kind: type[Operation], name: str, value: str) -> tuple[Any, ...]:
    """The value of this setting that has the same words, if there is one such."""
    own = {word: word for word in choices(kind.model_fields[name].annotation)}
    known = own | dict(setting_property(kind, name, "words") or {})
    found = {meant for word, meant in known.items() if gist(str(word)) == gist(snake(value))}
    return tuple(found) if len(found) == 1 else ()


def name_by_value(kind: type[Operation], value: object) -> str | None:
    """The one setting that can have a value as telling as `largest_component`."""
    if not isinstance(value, str) or len(gist(snake(value))) < 2:
        return None
    found = [name for name in kind.model_fields if word_like(kind, name, value)]
    return found[0] if len(found) == 1 else None
