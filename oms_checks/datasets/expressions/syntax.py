"""Parse comparisons, arithmetic, IN, BETWEEN, IS NULL, AND, OR and NOT. All else is prose."""

import re
from dataclasses import dataclass
from typing import Any

from oms_checks.core.limits import EXPRESSION_CHARACTERS, EXPRESSION_DEPTH

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?!\w)
      | '(?P<text>(?:[^']|'')*)'
      | "(?P<quoted>[^"]+)" | `(?P<ticked>[^`]+)`
      | (?P<word>[^\W\d]\w*)
      | (?P<sign><=|>=|<>|!=|==|&&|\|\||[-+*/%<>=()\[\],&|~≤≥≠])
    )""",
    re.VERBOSE,
)
_SPELLINGS = {"==": "=", "!=": "<>", "≠": "<>", "≤": "<=", "≥": ">=", "[": "(", "]": ")"}
_SPELLINGS |= {"&": "AND", "&&": "AND", "|": "OR", "~": "NOT"}
_KEYWORDS = ("AND", "OR", "NOT", "IN", "BETWEEN", "IS")
_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None}
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_CONDITIONS = (*COMPARISONS, "AND", "OR", "NOT", "IS NULL", "IN")


@dataclass(frozen=True)
class Node:
    """An operator and its operands, or `column` or `value` and that one thing."""

    operator: str
    operands: tuple[Any, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        if self.operator in ("column", "value"):
            return self.operands if self.operator == "column" else ()
        return tuple(dict.fromkeys(name for node in self.operands for name in node.columns))


class _NotAnExpression(Exception):
    pass


def parse(text: object) -> Node | None:
    """The condition that the text states about at least one column, or None if it is not one."""
    if not isinstance(text, str) or len(text) > EXPRESSION_CHARACTERS:
        return None
    try:
        parser = _Parser(re.sub(r"(?i)^\s*where\s", "", text).strip().rstrip(";"))
        node = parser.disjunction()
    except (_NotAnExpression, ValueError):
        return None
    return node if not parser.tokens and node.operator in _CONDITIONS and node.columns else None


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[Node | str] = []
        self.depth = position = 0
        while position < len(text):
            if not (found := _TOKEN.match(text, position)):
                raise _NotAnExpression
            self.tokens.append(_token(str(found.lastgroup), found[str(found.lastgroup)]))
            position = found.end()
        self.tokens.reverse()

    def accept(self, *signs: str) -> str | None:
        return str(self.tokens.pop()) if self.tokens and self.tokens[-1] in signs else None

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            raise _NotAnExpression

    def deeper(self, by: int = 1) -> None:
        self.depth += by
        if self.depth > EXPRESSION_DEPTH:
            raise _NotAnExpression

    def disjunction(self) -> Node:
        self.deeper()
        parts = [self.conjunction()]
        while self.accept("OR"):
            parts.append(self.conjunction())
        self.deeper(-1)
        return _joined("OR", parts)

    def conjunction(self) -> Node:
        parts = [self.negation()]
        while self.accept("AND"):
            parts.append(self.negation())
        return _joined("AND", parts)

    def negation(self) -> Node:
        times = 0
        while self.accept("NOT"):
            times += 1
        return _negated(self.comparison(), times % 2 == 1)

    def comparison(self) -> Node:
        left = self.sum()
        if self.accept("IS"):
            negative = bool(self.accept("NOT"))
            if self.atom() != Node("value", (None,)):
                raise _NotAnExpression
            return _negated(Node("IS NULL", (left,)), negative)
        negative = bool(self.accept("NOT"))
        if self.accept("IN"):
            self.expect("(")
            options = [self.sum()]
            while self.accept(","):
                options.append(self.sum())
            self.expect(")")
            return _negated(Node("IN", (left, *options)), negative)
        if self.accept("BETWEEN"):
            low = self.sum()
            self.expect("AND")
            ends = [Node(">=", (left, low)), Node("<=", (left, self.sum()))]
            return _negated(_joined("AND", ends), negative)
        if negative:
            raise _NotAnExpression
        chain = []  # as in 0 < x <= 5
        while sign := self.accept(*COMPARISONS):
            chain.append(Node(sign, (left, left := self.sum())))
        return _joined("AND", chain or [left])

    def sum(self) -> Node:
        return self._chained(self.product, "+", "-")

    def product(self) -> Node:
        return self._chained(self.atom, "*", "/", "%")

    def _chained(self, operand: Any, *signs: str) -> Node:
        node, start = operand(), self.depth
        while sign := self.accept(*signs):
            self.deeper()
            node = Node(sign, (node, operand()))
        self.depth = start
        return Node(node.operator, node.operands)

    def atom(self) -> Node:
        negative = self.accept("-", "+") == "-"
        node = None if self.accept("(") else self.tokens.pop() if self.tokens else ""
        if node is None:
            node = self.disjunction()
            self.expect(")")
        if not isinstance(node, Node):
            raise _NotAnExpression
        if [name.lower() for name in node.columns] == ["abs"] and self.accept("("):
            node = Node("ABS", (self.disjunction(),))
            self.expect(")")
        return Node("-", (Node("value", (0,)), node)) if negative else node


def _token(kind: str, text: str) -> Node | str:
    if kind == "number":
        return Node("value", (float(text),))
    if kind == "text":
        return Node("value", (text.replace("''", "'"),))
    if kind == "sign":
        return _SPELLINGS.get(text, text)
    if kind == "word" and text.upper() in _CONSTANTS:
        return Node("value", (_CONSTANTS[text.upper()],))
    return text.upper() if kind == "word" and text.upper() in _KEYWORDS else Node("column", (text,))


def _joined(operator: str, parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Node(operator, tuple(parts))


def _negated(node: Node, negative: bool) -> Node:
    return Node("NOT", (node,)) if negative else node
