"""How each family of engines writes the parts of a regular expression that differ between them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RegexSyntax:
    """`start` and `end` are those of the whole text, and a word is made of ASCII letters, digits and `_`."""

    start: str
    end: str
    word_edge: str
    not_word_edge: str
    anything: str
    nothing: str
    code_point: str
    """A format for a character's number."""
    max_repeat: int
    looks_around: bool = True


POSTGRES = RegexSyntax("^", "$", r"\y", r"\Y", ".", r"\u0000", r"\U{:08x}", 255)  # its text never holds NUL
RE2 = RegexSyntax("^", "$", r"\b", r"\B", "(?s:.)", r"[^\s\S]", r"\x{{{:x}}}", 1000, looks_around=False)

_WORD = "[0-9A-Z_a-z]"  # Java's own \b takes in the letters of every alphabet
_EDGE = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"
JAVA = RegexSyntax(r"\A", r"\z", _EDGE, f"(?!{_EDGE})", r"[\s\S]", "(?!)", r"\x{{{:x}}}", 2000)
