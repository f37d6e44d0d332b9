"""Recognise credentials in text and in mappings, and take them out of what we publish.

A finding names a secret's place and shape, never its text. References (`env:NAME`), template
variables (`${TOKEN}`) and stand-ins (`YOUR_API_KEY`) are not secrets.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, cast

from oms_checks.core.findings import Record
from oms_checks.core.text import is_present

REDACTED = "[redacted]"
SHORTEST_REMEMBERED = 6  # a shorter secret is hidden where it stands, not wherever it recurs

Key = tuple[str | int, ...]

_WORD = (
    r"(?:password|passwd|(?<![a-z0-9])(?:pwd|secret|api[_-]?key|(?:secret|access)[_-]?key|"
    r"(?<!page[_-])(?<!next[_-])(?<!continuation[_-])(?:access|auth)?token))"
)
_NAME = re.compile(rf"{_WORD}$", re.IGNORECASE)
_FLAG = re.compile(rf"--?(?!-|no-)[\w-]*?{_WORD}", re.IGNORECASE)
_NAMED = "a password or key after its name"
_SHAPES = {
    _NAMED: re.compile(
        rf"""{_WORD}["']?[ \t]*(?:=(?!=)|:)[ \t]*"""
        r"""(?P<secret>"[^"\n]*"|'[^'\n]*'|\{\{[^}\n]*\}\}|<[^>\n]*>|[^\s&;"']+)""",
        re.IGNORECASE,
    ),
    "a key in a URL": re.compile(
        r"[?&](?:key|authkey|app_?key|subscription-key|sig)=(?P<secret>(?=[^&\s]*\d)[\w%+-]{16,})",
        re.IGNORECASE,
    ),
    "a password in a URL": re.compile(r"://[^\s/:@]*:(?P<secret>[^\s/]+)@"),
    "an AWS access key": re.compile(r"\b(?P<secret>AKIA[0-9A-Z]{16})\b"),
    "a bearer token": re.compile(r"\bBearer\s+(?P<secret>[A-Za-z0-9._~+/=-]{16,})", re.IGNORECASE),
    "a private key": re.compile(
        r"(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*KEY-----|\Z))",
        re.DOTALL,
    ),
}
_UNMARKED = re.compile("AKIA|(?i:bearer)|-----BEGIN")  # the shapes that have no : or =
_STAND_IN = re.compile(
    r"""(?ix:
        \$\{.*\} | \$\(.* | \{\{.*\}\} | \{[a-z_.]*\} | <.*> | %\w+% | %(\(\w+\))?s | [*x.•…_-]+
        | (env|service|keyring|file):.+ | \[?(redacted|hidden|removed)\]? | changeme | placeholder
        | \[?((your|my|insert|replace|enter)[_ -]([a-z]+[_ -])*)?
          (api[_ -]?key|key|token|password|pass|secret|me)([_ -]here)?\]?
        | (true|false|yes|no|not|required|optional|unset|see|from|via)(\ .*)?
    ) | \$[A-Z_][A-Z0-9_]* | ([A-Z][A-Z0-9]*_)+(KEY|TOKEN|PASSWORD|SECRET)""",
    re.VERBOSE,
)
_PROSE = re.compile(r": [A-Za-z][a-z]{0,11},? [a-z]+\b(?![=:])")  # as in "No token: public data"
_VARIABLE = re.compile(r"_(KEY|PASS|PASSPHRASE|CREDENTIALS?)$")


@dataclass(frozen=True)
class Secret:
    shape: str
    text: str
    start: int = 0


def is_secret_name(name: str) -> bool:
    """Whether a key or an environment variable is called like a credential."""
    return bool(_NAME.search(name))


def find_in_text(text: str) -> Iterator[Secret]:
    if not (":" in text or "=" in text or _UNMARKED.search(text)):  # as most text is
        return
    for shape, pattern in _SHAPES.items():
        for found in pattern.finditer(text):
            value = found["secret"].strip("\"'")
            is_prose = shape == _NAMED and _PROSE.match(text, found.start("secret") - 2)
            if _is_real(value) and not is_prose:
                yield Secret(shape, value, text.index(value, found.start("secret")))


def find_in_code(text: str) -> Iterator[tuple[int, Secret]]:
    """Secrets and their lines. After a name, only a literal counts, not `args.token`."""
    for secret in find_in_text(text):
        before = text[text.rfind("\n", 0, secret.start) + 1 : secret.start]
        quoted = any(before.count(mark) % 2 for mark in "\"'")
        is_call = any(mark in secret.text for mark in "(.[")
        in_shell = re.fullmatch(r"\s*(export )?[A-Z_]+=", before) and not is_call
        wordlike = secret.text.replace("_", "").isalpha() and not re.search("(?i)pass|pwd", before)
        literal = (quoted or in_shell) and len(secret.text) >= 4 and " " not in secret.text
        if secret.shape != _NAMED or (literal and not (wordlike and len(secret.text) < 16)):
            yield text.count("\n", 0, secret.start) + 1, secret


def find_in_document(value: object, key: Key = ()) -> Iterator[tuple[Key, Secret]]:
    """Every secret in the keys and values of nested mappings and lists, with its location."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from ((key, secret) for secret in find_in_text(str(name)))
            if _holds_secret(name, item):
                for text in item if isinstance(item, list) else [item]:
                    yield (*key, name), Secret("a credential as a value", str(text))
            else:
                yield from find_in_document(item, (*key, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_in_document(item, (*key, index))
    elif isinstance(value, str):
        yield from ((key, secret) for secret in find_in_text(value))


def find_in_arguments(words: Sequence[object]) -> Iterator[str]:
    """Each word after a flag such as `--password`. We hide these, but fail no project for them."""
    for flag, word in pairwise(words):
        if not isinstance(word, str) or word.startswith("-"):
            continue
        if _FLAG.fullmatch(str(flag)) and _is_real(word):
            yield word


def find_in_environment(environment: Mapping[str, str]) -> Iterator[str]:
    """The credentials that a child process would inherit, and so could print."""
    for name, value in environment.items():
        named = name not in ("PWD", "OLDPWD") and (is_secret_name(name) or _VARIABLE.search(name))
        if named and not value.startswith("/"):
            yield value
        yield from (secret.text for secret in find_in_text(value))


class Redactor:
    """Hides anything shaped like a secret, and the `known` secrets wherever they recur."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        remembered = {text for text in known if len(text) >= SHORTEST_REMEMBERED}
        self._known = sorted(remembered, key=lambda text: (-len(text), text))

    def knowing(self, more: Iterable[str]) -> "Redactor":
        return Redactor([*self._known, *more])

    def known_hidden(self, text: str) -> str:
        for known in self._known:
            text = text.replace(known, REDACTED)
        return text

    def text(self, text: str) -> str:
        text, pieces, position = self.known_hidden(text), [], 0
        for secret in sorted(find_in_text(text), key=lambda secret: secret.start):
            if secret.start >= position:
                pieces += [text[position : secret.start], REDACTED]
            position = max(position, secret.start + len(secret.text))
        return "".join(pieces) + text[position:]

    def record(self, record: Record) -> Record:
        """As `document`, for a typed record."""
        return cast(Record, self.document(record))

    def document(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {
                self.text(str(name)): REDACTED if _holds_secret(name, item) else self.document(item)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            flagged = list(find_in_arguments(value))
            return [REDACTED if item in flagged else self.document(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def environment_redactor() -> Redactor:
    return Redactor(find_in_environment(os.environ))


def _holds_secret(name: object, value: object) -> bool:
    if isinstance(value, list):
        return any(_holds_secret(name, item) for item in value)
    scalar = isinstance(value, str | int) and not isinstance(value, bool)
    return scalar and is_secret_name(str(name)) and _is_real(str(value))


def _is_real(value: str) -> bool:
    return is_present(value) and not _STAND_IN.fullmatch(value.strip().rstrip(",.)") or ".")
