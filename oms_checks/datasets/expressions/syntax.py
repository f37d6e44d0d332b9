"""Parse an expression, and refuse all that is not on the allow list."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from sqlglot import exp, generator, parser, tokens
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from oms_checks.core.errors import ExpressionRefused
from oms_checks.core.limits import EXPRESSION_CHARACTERS, EXPRESSION_DEPTH
from oms_checks.core.text import shorten
from oms_checks.datasets.expressions.functions import (
    FUNCTIONS,
    ValueType,
)
from oms_checks.datasets.expressions.spelling import (
    ARITHMETIC,
    CONDITIONS,
    Node,
    call,
    is_statistic,
    respell,
)

_IN_FORMULAS = {
    *(*CONDITIONS, *ARITHMETIC, exp.Paren, exp.Case, exp.If, exp.DPipe, exp.Anonymous),
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Star, exp.Distinct),
    *(exp.Cast, exp.TryCast, exp.DataType, exp.DataTypeParam),
    *(exp.Window, exp.Order, exp.Ordered, exp.Filter, exp.Where),
}
_IN_QUERIES = _IN_FORMULAS | {
    *(exp.Select, exp.From, exp.Join, exp.Table, exp.TableAlias, exp.Alias, exp.Subquery),
    *(exp.Group, exp.Having, exp.Qualify, exp.Limit, exp.Offset, exp.Exists),
    *(exp.With, exp.CTE, exp.Union, exp.Intersect, exp.Except),
}
_TYPES = {"BOOLEAN", "DATE", "TIMESTAMP", "TEXT", "VARCHAR", "INT", "SMALLINT", "BIGINT"}
_TYPES |= {"FLOAT", "DOUBLE", "DECIMAL"}
_SIGNS = {
    TokenType.AMP: TokenType.AND,
    TokenType.DAMP: TokenType.AND,
    TokenType.PIPE: TokenType.OR,
    TokenType.TILDE: TokenType.NOT,
    TokenType.DSTAR: TokenType.CARET,
}
# In a formula any other word is a name, so that a column may be called `use` or `order`.
_KEYWORDS = (
    "and or not in is between like ilike case when then else end null true false as distinct over "
    "asc desc filter where from nulls"
)
_MEASURE_IN = re.compile(r"(?i)\b(area|length|perimeter)(?:\(\w*\))? in ([a-z]\w*)")
_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)


class Formulas(Dialect):
    """SQL in which every function is a plain call, so that `FUNCTIONS` alone says what it means."""

    NULL_ORDERING = "nulls_are_last"
    NUMBERS_CAN_BE_UNDERSCORE_SEPARATED = True

    class Tokenizer(tokens.Tokenizer):
        COMMANDS: ClassVar = set()
        IDENTIFIERS: ClassVar = ['"', "`"]
        KEYWORDS: ClassVar = {
            **tokens.Tokenizer.KEYWORDS,
            "**": TokenType.DSTAR,
            "//": TokenType.DIV,
        }
        SINGLE_TOKENS: ClassVar = {
            **tokens.Tokenizer.SINGLE_TOKENS,
            "≤": TokenType.LTE,
            "≥": TokenType.GTE,
            "≠": TokenType.NEQ,
            "×": TokenType.STAR,  # noqa: RUF001
        }

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar = {}
        NO_PAREN_FUNCTIONS: ClassVar = {}
        FUNCTION_PARSERS: ClassVar = {
            name: parser.Parser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST", "EXTRACT")
        }
        NO_PAREN_FUNCTION_PARSERS: ClassVar = {
            "CASE": parser.Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]
        }
        BITWISE: ClassVar = {}
        EXPONENT: ClassVar = {TokenType.CARET: exp.Pow}

        def _parse_disjunction(self) -> Node:
            """With Python's `a if test else b`, and `x WHERE test` for a statistic of some rows."""
            this = super()._parse_disjunction()
            if this is not None and self._match_text_seq("IF"):
                test = super()._parse_disjunction()
                if not self._match(TokenType.ELSE):
                    return call("only_where", this, test)
                return call("if", test, this, self._parse_disjunction())
            return this

        def _parse_range(self, this: Node = None, parse_is: bool = False) -> Node:
            """With `name contains 'x'` and `name starts with 'x'`."""
            this = super()._parse_range(this, parse_is)
            for words in (("CONTAINS",), ("STARTS", "WITH"), ("ENDS", "WITH")):
                spellings = (words, ["".join(words)])
                if this is not None and any(self._match_text_seq(*x) for x in spellings):
                    return call("_".join(words), this, self._parse_bitwise())
            return this

    class Generator(generator.Generator):
        def anonymous_sql(self, expression: exp.Anonymous) -> str:
            arguments = [self.sql(item) for item in expression.expressions]
            return FUNCTIONS[expression.name].sql.format(*arguments, all=", ".join(arguments))


DIALECT = Formulas()


@dataclass(frozen=True, repr=False, eq=False)
class Expression:
    text: str
    tree: Node

    def __repr__(self) -> str:
        return repr(self.text)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        found = (item.name for item in self.tree.find_all(exp.Column, bfs=False))
        return tuple(dict.fromkeys(found))

    @property
    def is_condition(self) -> bool:
        top = self.tree.unnest()
        is_call = isinstance(top, exp.Anonymous) and FUNCTIONS[top.name].gives is ValueType.BOOLEAN
        return is_call or isinstance(top, CONDITIONS)

    @property
    def is_row_by_row(self) -> bool:
        """Whether a row's value depends on that row alone."""
        return not (self.tree.find(exp.Window) or aggregate_calls(self.tree))


def aggregate_calls(tree: Node) -> list[Node]:
    """The outermost calls such as `sum(x)`, each with its FILTER. Those with OVER are left out."""

    def is_call(node: Node) -> bool:
        return is_statistic(node.this if isinstance(node, exp.Filter) else node)

    nodes = tree.dfs(prune=lambda node: is_call(node) or isinstance(node, exp.Window))
    return [node for node in nodes if is_call(node)]


def formula(text: str) -> Expression:
    with _refusing(text):
        text = _with_units_as_calls(text)
        return _parsed(text, _tokens(text))


def condition(text: object) -> Expression | None:
    """The row-by-row condition that the text states about a column, or None if it is not one."""
    if not isinstance(text, str):
        return None
    try:
        found = formula(re.sub(r"(?i)^\s*where\s", "", text))
    except ExpressionRefused:
        return None
    is_plain = found.is_row_by_row and not any(name[:1] == "$" for name in found.columns)
    return found if found.is_condition and found.columns and is_plain else None


def assignments(text: str) -> list[tuple[str | None, Expression]]:
    """Each `name = formula` or `formula AS name` of a list. A bare formula has no name."""
    found: list[tuple[str | None, Expression]] = []
    with _refusing(text):
        text = _with_units_as_calls(text)
        for part in _split(_tokens(text)):
            name = None
            if len(part) > 2 and part[1].text == "=":
                name, part = part[0].text, part[2:]
            elif len(part) > 2 and part[-2].token_type is TokenType.ALIAS:
                name, part = part[-1].text, part[:-2]
            found.append((name, _parsed(text[part[0].start : part[-1].end + 1], part)))
    return found


def query(text: str) -> Expression:
    """One SELECT."""
    with _refusing(text):
        tree = _tree(text, _tokens(text, in_query=True))
        if not isinstance(tree, exp.Select | exp.SetOperation):
            raise ExpressionRefused("it is not one SELECT")
        if any(item.args.get("recursive") for item in tree.find_all(exp.With)):
            raise ExpressionRefused("a recursive query is not allowed")
        return Expression(text, _allowed(respell(tree, in_query=True), _IN_QUERIES))


def _with_units_as_calls(text: str) -> str:
    """`area in km2` is `area_km2`."""
    return _MEASURE_IN.sub(r"\1_\2", text[: EXPRESSION_CHARACTERS + 1])


@contextmanager
def _refusing(text: str) -> Iterator[None]:
    try:
        yield
    except (SqlglotError, RecursionError, IndexError, ValueError):
        raise ExpressionRefused(f"{shorten(text)!r} is not an expression") from None


def _tokens(text: str, *, in_query: bool = False) -> list[Token]:
    """pandas's `&`, `|` and `~` become words, and its lists in brackets become lists in SQL."""
    if len(text) > EXPRESSION_CHARACTERS:
        raise ExpressionRefused(f"it is longer than {EXPRESSION_CHARACTERS:,} characters")
    found: list[Token] = []
    lists: list[bool] = []
    for token in DIALECT.tokenize(text):
        before = found[-1].token_type if found else None
        token.token_type, token.comments = _SIGNS.get(token.token_type, token.token_type), []
        if token.token_type is TokenType.L_BRACKET:
            lists.append(before not in (*_NAMES, TokenType.R_BRACKET, TokenType.R_PAREN))
            token.token_type = TokenType.L_PAREN if lists[-1] else token.token_type
        elif token.token_type is TokenType.R_BRACKET and lists.pop():
            token.token_type = TokenType.R_PAREN
        elif token.token_type is TokenType.COLON and before is TokenType.L_BRACKET:
            found.append(Token(TokenType.NUMBER, "0", token.line, token.col, token.start))
        elif token.token_type is TokenType.WHERE and not in_query and not _follows_filter(found):
            token.token_type, token.text = TokenType.VAR, "IF"  # also where it is NumPy's function
        elif token.token_type is TokenType.VAR and _is_null(token.text, found):
            token.token_type = TokenType.NULL
        elif not in_query and _is_name(token, before):
            token.token_type = TokenType.VAR
        found.append(token)
    while found and found[-1].token_type is TokenType.SEMICOLON:
        found.pop()
    return found


def _follows_filter(found: list[Token]) -> bool:
    """Whether a WHERE here is that of `FILTER (WHERE …)`."""
    last = [token.token_type for token in found[-2:]]
    return last == [TokenType.FILTER, TokenType.L_PAREN]


def _is_null(word: str, found: list[Token]) -> bool:
    follows_is = TokenType.IS in [token.token_type for token in found[-2:]]
    return word == "None" or (follows_is and word.lower() in ("missing", "nan", "na"))


def _is_name(token: Token, before: TokenType | None) -> bool:
    is_word = token.text.isidentifier() and token.text.upper() in Formulas.Tokenizer.KEYWORDS
    is_quoted = token.token_type in (TokenType.STRING, TokenType.IDENTIFIER)
    is_type = before in (TokenType.ALIAS, TokenType.DCOLON)
    return is_word and not (is_quoted or is_type or token.text.lower() in _KEYWORDS.split())


def _split(found: list[Token]) -> Iterator[list[Token]]:
    """At each comma or semicolon outside brackets, and before a line that starts with `name =`."""
    depth, start = 0, 0
    for index, token in enumerate(found):
        kind = token.token_type
        depth += kind in (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.CASE)
        depth -= kind in (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.END)
        if depth == 0 and kind in (TokenType.COMMA, TokenType.SEMICOLON):
            yield found[start:index]
            start = index + 1
        elif depth == 0 and token.text == "=" and index > start + 2:
            name, before = found[index - 1], found[index - 2]
            if name.line > before.line and before.token_type not in (TokenType.AND, TokenType.OR):
                yield found[start : index - 1]
                start = index - 1
    yield found[start:]


def _tree(text: str, found: list[Token]) -> Node:
    [tree] = DIALECT.parser().parse(found, text)
    if tree is None:
        raise ExpressionRefused("it is empty")
    return tree


def _parsed(text: str, found: list[Token]) -> Expression:
    return Expression(text, _allowed(respell(_tree(text, found), in_query=False), _IN_FORMULAS))


def _allowed(tree: Node, allowed: set[Any]) -> Node:
    for node in tree.walk():
        if node.depth > EXPRESSION_DEPTH:
            raise ExpressionRefused(f"it is nested more than {EXPRESSION_DEPTH} deep")
        if isinstance(node, exp.Alias) and type(node) not in allowed:
            raise ValueError  # two words in a row: prose
        if type(node) not in allowed:
            raise ExpressionRefused(f"{node.key.upper()} is not allowed in it")
        if isinstance(node, exp.DataType) and node.this.name not in _TYPES:
            raise ExpressionRefused(f"the type {node.this.name} is not allowed")
        if isinstance(node, exp.Table) and (node.db or not isinstance(node.this, exp.Identifier)):
            raise ExpressionRefused("it reads something other than the step's inputs")
        if isinstance(node, exp.Anonymous):
            if not (function := FUNCTIONS.get(node.name)):
                raise ExpressionRefused(f"the function {shorten(node.name)}() is not allowed")
            if not function.fewest <= len(node.expressions) <= function.most:
                raise ExpressionRefused(f"{node.name}() has the wrong number of arguments")
    return tree
