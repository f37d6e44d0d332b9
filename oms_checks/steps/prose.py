"""A tentative reading of settings that a step states as sentences.

We cannot be sure what a sentence means. So such a reading never makes a part count as checked, and
serves only to look for a known mistake: see `assessment.tentative`.
"""

import re
from collections.abc import Sequence

from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import Operation, snake
from oms_checks.steps.settings import choices, gist, name_like, setting_names, setting_property

_NEGATION = re.compile(r"(?i)\b(not?|never|without|except|unless|instead|rather)\b|n't")
# Values of some setting that also turn up in sentences which say nothing of that setting.
_COMMON = gist(
    "true_false_any_all_none_both_either_other_keep_null_exact_simple_cell_line_complete_whole_"
    "partial_max_min_sum_add_last_first_drop_left_right_lower_upper_strong"
)


def is_sentence(value: object) -> bool:
    return isinstance(value, str) and len(re.findall(r"[^\W\d_]{2,}", value)) > 1 and " " in value


def restate(kinds: Sequence[type[Operation]], settings: Json) -> list[str]:
    """Put a value in place of each sentence, or else leave it out. Return the keys so treated."""
    treated = []
    for key, sentence in [item for item in settings.items() if is_sentence(item[1])]:
        owners = [(x, setting_names(x).get(key) or name_like(x, key, sentence)) for x in kinds]
        kind, name = next(((x, name) for x, name in owners if name), (kinds[0], None))
        if name is None:
            told = {x: value for x in kind.model_fields for value in _named(kind, x, sentence, 2)}
            if len(told) == 1 and not told.keys() & {setting_names(kind).get(x) for x in settings}:
                del settings[key]
                settings |= told
                treated.append(key)
        elif _known_values(kind, name) or name in ("nodata", "bbox"):
            del settings[key]
            number = re.match(r"(-?\d+(?:\.\d+)?)[ ,]", sentence) if name == "nodata" else None
            for value in [float(number[1])] if number else _named(kind, name, sentence, 1):
                settings[name] = value
            treated.append(key)
    return treated


def _known_values(kind: type[Operation], name: str) -> dict[str, object]:
    own = {word: word for word in choices(kind.model_fields[name].annotation)}
    return own | dict(setting_property(kind, name, "words") or {})


def _named(kind: type[Operation], name: str, sentence: str, fewest_words: int) -> list[object]:
    """The one value of a setting that the sentence's first clause names, if there is one."""
    clause = re.split(r"[,;(]", sentence)[0]
    words = gist(snake(clause))
    found = {
        phrase: value
        for word, value in _known_values(kind, name).items()
        if (phrase := gist(str(word))) <= words and not phrase <= _COMMON
        if len(phrase) >= fewest_words
    }
    values = {value for phrase, value in found.items() if not any(phrase < x for x in found)}
    return list(values) if len(values) == 1 and not _NEGATION.search(clause) else []
