"""Settings that a step states as sentences.

We cannot be sure what a sentence means. A tentative reading leaves it out, so that it is as if the
step said nothing there. Such a reading never makes a part count as checked, and serves only to look
for a known mistake: see `assessment.tentative`.
"""

import re
from collections.abc import Collection, Mapping, Sequence

from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import Operation, snake
from oms_checks.steps.settings import choices, gist, name_like, setting_names, setting_property

_COMMON = gist("about_after_before_count_given_nodata_other_raster_taken_their_value_where_which")


def is_sentence(value: object) -> bool:
    return isinstance(value, str) and len(re.findall(r"[^\W\d_]{2,}", value)) > 1 and " " in value


def take_sentences(kinds: Sequence[type[Operation]], settings: Json) -> dict[str, str]:
    """Remove each sentence where a choice or a number belongs. Return them by their settings."""
    found = {}
    for key, sentence in [item for item in settings.items() if is_sentence(item[1])]:
        for kind in kinds:
            name = setting_names(kind).get(key) or name_like(kind, key, sentence)
            if name and key in settings and _takes_no_text(kind, name):
                found[name] = settings.pop(key)
                if name == "nodata" and (number := re.match(r"-?\d+(\.\d+)?(?=[ ,])", sentence)):
                    settings[name] = float(number[0])
    return found


def _takes_no_text(kind: type[Operation], name: str) -> bool:
    words = setting_property(kind, name, "words")
    return name in ("nodata", "bbox") or bool(words or choices(kind.model_fields[name].annotation))


def may_declare(unread: Mapping[str, str], changed: Collection[str], mistake: str) -> bool:
    """Whether the sentences may say the very thing that we would call a mistake."""
    telling = {word for word in gist(snake(mistake)) if len(word) > 4} - _COMMON
    return bool(unread.keys() & changed or telling & gist(snake(" ".join(unread.values()))))
