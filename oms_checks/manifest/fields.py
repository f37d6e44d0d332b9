"""The building blocks of the manifest's models.

Every field has a default, so a model can be built from what is sound in a faulty manifest. What
must be there is marked instead, as `Required`, `KeyRequired` or `NoPlaceholder`.

A model's docstring and a field's `#:` comment become the descriptions in the JSON Schema and in
`docs/manifest.md`. They are comments so that they cost nothing at start-up.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import Enum
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from oms_checks.core.digests import parse_digest
from oms_checks.core.encodings import codec_name
from oms_checks.core.secrets import Key
from oms_checks.core.text import is_present


class Requirement(Enum):
    REQUIRED = "the key must exist, and not be empty"
    KEY_REQUIRED = "the key must exist, but may be empty"
    NO_PLACEHOLDER = "the value must be present: not empty and not a placeholder"


Required = Requirement.REQUIRED
KeyRequired = Requirement.KEY_REQUIRED
NoPlaceholder = Requirement.NO_PLACEHOLDER


def _as_text(value: object) -> object:
    """YAML types an unquoted date, number or `no`; its author meant text."""
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _check_digest(value: str) -> str:
    if not parse_digest(value):
        raise ValueError("should be a SHA-256 digest: 64 hexadecimal digits")
    return value


Word = Annotated[str, BeforeValidator(_as_text)]
Text = Word | None
Words = Annotated[list[Word], BeforeValidator(_as_list)]  # one name, or a list of them
Digest = Annotated[Word, AfterValidator(_check_digest)] | None
EncodingName = Annotated[Word, AfterValidator(codec_name)] | None


class ManifestModel(BaseModel):
    """A mapping of the manifest. Unknown keys are kept, in `model_extra`."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        """`warnings:` with nothing after it means no warnings. `Any` fields keep their null."""
        if not isinstance(value, dict):
            return value
        typed = {
            field.alias or name: field.annotation is not Any
            for name, field in cls.model_fields.items()
        }
        return {key: item for key, item in value.items() if item is not None or not typed.get(key)}

    def has(self, name: str) -> bool:
        """Whether the key was written, as opposed to left at its default."""
        return name in self.model_fields_set

    def extra(self, name: str) -> Any:
        return (self.model_extra or {}).get(name)


class ClosedManifestModel(ManifestModel):
    """A mapping in which an unknown key is a fault, since it is probably a misspelt known one."""

    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Gap:
    key: Key
    need: Requirement
    absent: bool


def gaps(value: object, raw: Any, key: Key = ()) -> Iterator[Gap]:
    """Every marked field that the manifest leaves out, empty or as a placeholder."""
    if isinstance(value, ManifestModel) and isinstance(raw, dict):
        for name, field in type(value).model_fields.items():
            written = field.alias or name
            item = raw.get(written)
            for need in (mark for mark in field.metadata if isinstance(mark, Requirement)):
                empty = {
                    Required: item in (None, "", [], {}),
                    KeyRequired: False,
                    NoPlaceholder: not is_present(item),
                }[need]
                if written not in raw or empty:
                    yield Gap((*key, written), need, written not in raw)
            yield from gaps(getattr(value, name), item, (*key, written))
    elif isinstance(value, dict) and isinstance(raw, dict):
        for name, item in value.items():
            if isinstance(item, ManifestModel):
                yield from gaps(item, raw.get(name), (*key, name))
    elif isinstance(value, list) and isinstance(raw, list):
        for index, (item, original) in enumerate(zip(value, raw, strict=False)):
            yield from gaps(item, original, (*key, index))
