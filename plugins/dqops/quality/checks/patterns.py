"""Translate an ECMA-262 regular expression into an engine's dialect with the same meaning, or refuse it.

The dialects differ more than it seems: in PostgreSQL `\\b` is a backspace, `.` matches a newline, and `\\d` and
`\\w` follow the locale. A character is a code point, as under ECMA's `u` flag.
"""

import re
import sys
from dataclasses import dataclass, replace
from functools import cache

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import characters
from dqops.quality.checks.characters import Characters
from dqops.sql.engines.regex import POSTGRES, RegexSyntax

MAX_REPEAT = 2000
MAX_DEPTH = 50

_CLASSES = {"d": characters.DIGIT, "w": characters.WORD, "s": characters.SPACE}
_CONTROLS = {"t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r", "b": "\b"}
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_QUANTIFIER = r"(?:([*+?])|\{([0-9]+)(,([0-9]*))?\})\??"  # lazy or greedy, the same values match


@dataclass(frozen=True)
class Term:
    """An atom in the engine's syntax, and how often it repeats. `characters` is set if it matches one character."""

    atom: str
    characters: Characters | None = None
    least: int = 1
    most: int | None = 1


Branches = tuple[tuple[Term, ...], ...]


@cache
def parse(pattern: str, syntax: RegexSyntax = POSTGRES) -> Branches:
    """Parse a pattern into its alternatives, each a sequence of terms."""
    parser = _Parser(pattern, syntax)
    branches = parser.parse_branches(depth=0)
    if parser.position < len(pattern):
        raise parser.refusal("checks.pattern_invalid")
    return branches


def write(branches: Branches, syntax: RegexSyntax = POSTGRES) -> str:
    return "|".join(
        "".join(_repeat_atom(term.atom, term.least, term.most, syntax.max_repeat) for term in terms)
        for terms in branches
    )


def _repeat_atom(atom: str, least: int, most: int | None, limit: int) -> str:
    """Write an atom with its quantifier. A count above the engine's limit is split over several copies."""
    if (least, most) == (1, 1):
        return atom
    if (least if most is None else most) <= limit:
        return f"{atom}{{{least},{'' if most is None else most}}}"
    first = min(least, limit)
    rest = _repeat_atom(atom, least - first, None if most is None else most - limit, limit)
    return _repeat_atom(atom, first, limit, limit) + rest


class _Parser:
    def __init__(self, pattern: str, syntax: RegexSyntax) -> None:
        self.pattern = pattern
        self.syntax = syntax
        self.position = 0

    def peek(self, expected: str) -> re.Match[str] | None:
        return re.compile(expected, re.DOTALL).match(self.pattern, self.position)

    def take(self, expected: str) -> re.Match[str] | None:
        match = self.peek(expected)
        if match:
            self.position = match.end()
        return match

    def refusal(self, code: str) -> Refusal:
        return refusal(code, pattern=self.pattern, position=min(self.position + 1, len(self.pattern)))

    def parse_branches(self, depth: int) -> Branches:
        branches: list[list[Term]] = [[]]
        while not self.peek(r"\)|\Z"):
            if self.take(r"\|"):
                branches.append([])
            else:
                branches[-1].append(self.parse_term(depth))
        return tuple(tuple(terms) for terms in branches)

    def parse_term(self, depth: int) -> Term:
        if match := self.take(r"[$^]|\\[bB]"):
            edges = {r"\b": self.syntax.word_edge, r"\B": self.syntax.not_word_edge}
            return Term({"^": self.syntax.start, "$": self.syntax.end, **edges}[match[0]])
        if match := self.take(r"\(\?<?[=!]"):
            if not self.syntax.looks_around:
                raise self.refusal("engines.no_lookaround")
            return Term(f"{match[0]}{self.parse_group(depth)})")
        if self.take(r"\((?:\?:|\?<\w+>|(?!\?))"):
            return self.parse_quantifier(Term(f"(?:{self.parse_group(depth)})"))
        if self.peek(r"\(\?"):
            raise self.refusal("checks.pattern_unsupported")
        if self.peek(_QUANTIFIER):
            raise self.refusal("checks.pattern_invalid")
        if self.take(r"\."):
            matched = characters.complement(characters.LINE_END)
        else:
            matched = self.parse_bracket() if self.take(r"\[") else self.parse_character()
        return self.parse_quantifier(Term(characters.to_atom(matched, self.syntax), matched))

    def parse_group(self, depth: int) -> str:
        if depth == MAX_DEPTH:
            raise self.refusal("checks.pattern_unsupported")
        inside = write(self.parse_branches(depth + 1), self.syntax)
        if not self.take(r"\)"):
            raise self.refusal("checks.pattern_invalid")
        return inside

    def parse_quantifier(self, term: Term) -> Term:
        match = self.take(_QUANTIFIER)
        if not match:
            return term
        sign, low, comma, high = match.groups()
        if sign:
            least, most = _QUANTIFIERS[sign]
        elif comma:
            least, most = int(low), int(high) if high else None
        else:
            least = most = int(low)
        if most is not None and most < least:
            raise self.refusal("checks.pattern_invalid")
        if (most or least) > MAX_REPEAT:
            raise self.refusal("checks.pattern_unsupported")
        return replace(term, least=least, most=most)

    def parse_bracket(self) -> Characters:
        negated = self.take(r"\^")
        members: list[tuple[int, int]] = []
        while not self.take(r"\]"):
            if self.peek(r"\[:\w+:\]"):  # legal in ECMA-262, but never meant as the set of its letters
                raise self.refusal("checks.pattern_unsupported")
            member = self.parse_character()
            members += self.expand_range(member, self.parse_character()) if self.take(r"-(?!\])") else member
        return characters.complement(characters.union(members)) if negated else characters.union(members)

    def expand_range(self, first: Characters, last: Characters) -> Characters:
        low, high = first[0][0], last[0][0]
        if first != ((low, low),) or last != ((high, high),):  # beside a class, as in [\w-.], a dash is itself
            return (*first, *characters.from_text("-"), *last)
        if low > high:
            raise self.refusal("checks.pattern_invalid")
        return ((low, high),)

    def parse_character(self) -> Characters:
        if match := self.take(r"[^\\]|\\[^A-Za-z0-9]"):
            return characters.from_text(match[0][-1])
        if match := self.take(r"\\([tnvfrb])"):
            return characters.from_text(_CONTROLS[match[1]])
        if match := self.take(r"\\([dwsDWS])|\\([pP])\{([A-Z][a-z]?)\}"):
            letter = match[1] or match[2]
            matched = _CLASSES[letter.lower()] if match[1] else characters.category(match[3])
            if not matched:
                raise self.refusal("checks.pattern_invalid")
            return characters.complement(matched) if letter.isupper() else matched
        point = self.parse_code_point()
        return ((point, point),)

    def parse_code_point(self) -> int:
        if match := self.take(r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})"):
            return ord(bytes.fromhex(match[1] + match[2]).decode("utf-16-be"))
        if match := self.take(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|(0)(?![0-9]))"):
            point = int("".join(match.groups(default="")), 16)
            if point > sys.maxunicode:
                raise self.refusal("checks.pattern_invalid")
            return point
        if match := self.take(r"\\c([A-Za-z])"):
            return ord(match[1]) % 32
        # What is left is a back-reference, another dialect's escape (\A, \z), or the pattern's end.
        raise self.refusal("checks.pattern_unsupported" if self.peek(r"\\.") else "checks.pattern_invalid")
