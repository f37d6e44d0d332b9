"""Read SQL as tokens: refuse what is not one plain query, and settle the order of its rows.

This is the first guard, and gives the clearest errors. The database is the one that counts. The
tokens are sqlglot's. Its parser is not used, since that refuses some queries that a database runs.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from sqlglot import Tokenizer, TokenType
from sqlglot.errors import TokenError

from oms_checks.connectors.model import SourceError

_KINDS = {
    TokenType.VAR: "word",
    TokenType.IDENTIFIER: "name",
    TokenType.STRING: "text",
    TokenType.NATIONAL_STRING: "text",
    TokenType.BYTE_STRING: "text",
    TokenType.HEREDOC_STRING: "text",
}
# What sqlglot must take for a plain mark. It would start a Jinja comment at `{#`, take a zero-width
# space for part of a word, and take the `e` of `1e'…'` for an exponent.
_MISREAD = re.compile(r"(?P<word>[^\W\d][\w$]*)|(?<=\{)#|[^\w\s!-~]|\d")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_WRITES = ("insert", "update", "delete", "into", "create")
_REACHES_OUT = re.compile(
    r"""read_(csv|(nd)?json|parquet|text|blob|xlsx|duckdb)\w* | parquet_\w+ | sniff_csv | glob
    | (postgres|mysql|sqlite|delta|iceberg)_(scan|query|execute) | getenv
    | st_read\w* | dblink\w* | http(_\w+)? | lo_\w+ | set_config | \w+_to_xml\w*
    | pg_(read|ls|file|advisory|logical|create|drop|stat_reset|stat_file)\w*
    | pg_(terminate_backend|cancel_backend|reload_conf|rotate_logfile|switch_wal|promote|notify)""",
    re.VERBOSE,
)
_AFTER_ORDER = ("limit", "offset", "fetch", "for")


class _Tokenizer(Tokenizer):
    """The quoting that PostgreSQL and DuckDB share. It knows no keywords, so all are words."""

    BYTE_STRINGS: ClassVar = [("e'", "'"), ("E'", "'")]
    BYTE_STRING_ESCAPES: ClassVar = ["'", "\\"]
    HEREDOC_STRINGS: ClassVar = ["$"]
    HEREDOC_TAG_PATTERN = re.compile(r"[^\W\d]\w*")
    HEREDOC_STRING_ALTERNATIVE = TokenType.PARAMETER
    SINGLE_TOKENS: ClassVar = {**Tokenizer.SINGLE_TOKENS, "$": TokenType.HEREDOC_STRING}
    VAR_SINGLE_TOKENS: ClassVar = {"$"}
    # sqlglot ends a nested comment such as `/* /* */* */` too late, so `_comment_end` finds that.
    COMMENTS: ClassVar = ["--"]
    KEYWORDS: ClassVar = {"/*": TokenType.COMMENT}


@dataclass(frozen=True)
class Token:
    kind: str
    value: str  # a word in lower case; a name or text without its quotes
    start: int
    end: int
    depth: int

    def is_word(self, *words: str) -> bool:
        return self.kind == "word" and self.value in words

    def is_mark(self, mark: str) -> bool:
        return self.kind == "other" and self.value == mark


def query_rejected(
    cause: str, fix: str = "give one SELECT, which only reads tables"
) -> SourceError:
    return SourceError("query_rejected", f"the query is refused: {cause}", fix=fix)


def tokens(sql: str) -> Iterator[Token]:
    depth = 0
    for kind, start, end in _spans(_MISREAD.sub(lambda found: found["word"] or "?", sql)):
        value = sql[start:end]
        depth -= value == ")"
        quote = value[0] if value[0] in "'\"" else ""
        plain = value[1:-1].replace(quote * 2, quote) if quote else value.lower()
        if kind == "word" and sql[start - 1 : start] == ".":
            kind = "name"  # as in t.offset, where it is no keyword
        yield Token(kind, plain, start, end, depth)
        depth += value == "("


def _spans(sql: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each token. After a block comment, sqlglot starts afresh."""
    tokenizer, offset = _Tokenizer(), 0
    while True:
        is_closed = False
        with suppress(TokenError):  # the tokens before the fault are kept
            tokenizer.tokenize(sql[offset:])
            is_closed = True
        for token in tokenizer.tokens:
            start, end = offset + token.start, offset + token.end + 1
            if token.token_type is TokenType.COMMENT:
                offset = _comment_end(sql, end)
                break
            yield _KINDS.get(token.token_type, "other"), start, end
        else:
            if not is_closed:
                raise query_rejected("a quotation is not closed", "close it")
            return


def _comment_end(sql: str, position: int) -> int:
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, position):
        if not (depth := depth + (1 if mark[0] == "/*" else -1)):
            return mark.end()
    raise query_rejected("a comment is not closed", "close it")


def checked_select(sql: str) -> str:
    """The bare query, if it is one SELECT that neither writes nor reaches out."""
    if re.search("[\0\ud800-\udfff]", sql):
        raise query_rejected("it is not text", "save it as UTF-8")
    found = list(tokens(sql))
    while found and found[-1].is_mark(";"):
        found.pop()
    first = next((token for token in found if not token.is_mark("(")), None)
    if not (first and first.is_word("select", "with")):
        raise query_rejected("it does not start with SELECT or WITH")
    selecting: dict[int, bool] = {}  # by depth; FROM also occurs inside extract() and trim()
    for before, token, after in zip([first, *found], found, [*found[1:], first], strict=False):
        if token.is_mark(";"):
            raise query_rejected("it holds a second statement")
        if token.depth < 0 or found[-1].depth or found[-1].is_mark("("):
            raise query_rejected("its brackets do not match", "correct them")
        if token.is_word(*_WRITES):
            fix = "only read; put double quotes around a column of that name"
            raise query_rejected(f"{token.value.upper()} writes to the database", fix)
        if (
            token.kind != "text"
            and after.is_mark("(")
            and _REACHES_OUT.fullmatch(token.value.lower())
        ):
            raise query_rejected(f"{token.value}() reaches beyond the source's tables")
        if token.is_word("select") or token.is_mark(")"):
            selecting[token.depth + token.is_mark(")")] = token.kind == "word"
        is_table = selecting.get(token.depth) and not before.is_word("distinct")
        if token.is_word("from", "join") and after.kind == "text" and is_table:
            fix = 'write its name in double quotes, as in FROM "parcels.gpkg"'
            raise query_rejected("it gives a path as a table", fix)
    while len(found) > 2 and found[0].is_mark("(") and all(token.depth for token in found[1:-1]):
        found = [replace(token, depth=token.depth - 1) for token in found[1:-1]]
    return sql[found[0].start : found[-1].end]


def names(sql: str) -> set[str]:
    """Whatever in the query could name a table."""
    return {token.value for token in tokens(sql) if token.kind in ("word", "name")}


def with_ties_broken(sql: str, positions: Sequence[int]) -> str | None:
    """The query with these columns added to its own ORDER BY, or None if it has none."""
    outer = [token for token in tokens(sql) if not token.depth]
    starts = [
        n for n, token in enumerate(outer) if token.is_word("by") and outer[n - 1].is_word("order")
    ]
    if not starts or any(token.is_word("ties") for token in outer):
        return None
    clause = outer[starts[-1] + 1 :]
    if not clause or clause[0].is_word("all"):  # a slip, or DuckDB's way to say every column
        return sql
    end = next((token.start for token in clause if token.is_word(*_AFTER_ORDER)), len(sql))
    return f"{sql[:end]}\n{''.join(f', {position}' for position in positions)} {sql[end:]}"


def picks_any_rows(sql: str) -> bool:
    """Whether it limits its rows without saying which come first."""
    words = {token.value for token in tokens(sql) if token.kind == "word"}
    return "order" not in words and not words.isdisjoint(("limit", "fetch"))
