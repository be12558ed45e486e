"""Read which columns a contract classifies as sensitive, also from a file that is not valid."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dqops.files.reader.names import ROW
from dqops.quality.contracts import flags
from dqops.quality.contracts.odcs import Element, get_custom
from dqops.settings.yaml_file import MAX_BYTES, FileError, YamlFile

OPEN_CLASSIFICATIONS = ("public", "open", "internal", "unclassified", "none")
SENSITIVE_WORDS = frozenset({"pii", "phi", "pci", "sensitive"})
OTHER_MEANINGS = frozenset({"no", "non", "not", "none", "false", "case", "time"})  # `non-pii`, `case-sensitive`
UNDECLARED = "*"
"""Stands for the columns that a contract does not list, of a table that it classifies as a whole."""

_NAME = re.compile(r"""\b(?:physicalName|name)["']?\s*:\s*["']?([^\s"',{}\[\]#][^\n"',{}\[\]#]*)""")
_CLASSIFIES = re.compile(
    rf"(?i)\b({'|'.join(SENSITIVE_WORDS)})\b|\bclas\w*ation\W+(?!{'|'.join(OPEN_CLASSIFICATIONS)})\w"
)


@dataclass(frozen=True)
class Classification:
    """What one contract says of one table: its `sensitive` columns, and all that are `known`. Both in lower case."""

    sensitive: frozenset[str]
    known: frozenset[str]

    @classmethod
    def of(cls, element: Element) -> "Classification":
        known = frozenset(flags.column_name(prop).lower() for prop in element.get("properties", ()))
        return cls(frozenset(name.lower() for name in classified_columns(element)), known)

    def among(self, columns: frozenset[str], patchy: frozenset[str] = frozenset()) -> frozenset[str]:
        """Pick a table's sensitive columns. While one is missing or patchy, any unknown column may be it renamed."""
        if self.sensitive <= columns - patchy:
            return self.sensitive
        return (self.sensitive - {UNDECLARED}) | (columns - self.known - {ROW})


def classified_columns(element: Element) -> frozenset[str]:
    """The columns that one object of a contract classifies. A property without a say of its own follows the object."""
    whole = _is_marked(element) or False
    names = {flags.column_name(prop) for prop in element.get("properties", ()) if _is_sensitive(prop, whole)}
    containers = {name.partition(".")[0] for name in names}  # `profile.ssn` may lie inside the column `profile`
    return frozenset(names | containers | ({UNDECLARED} if whole else set()))


def guess_classifications(path: Path) -> Iterator[tuple[str, Classification]]:
    """Yield what an invalid file seems to classify, by table name. If its structure is lost, that is every name."""
    with suppress(FileError, AttributeError, KeyError, TypeError):
        objects = [(flags.column_name(each), Classification.of(each)) for each in YamlFile.read(path).data["schema"]]
        if any(classification.sensitive for _, classification in objects):
            yield from ((name.rpartition(".")[2].lower(), classification) for name, classification in objects)
            return
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        text = file.read(MAX_BYTES)
        names = frozenset(name.strip().rpartition(".")[2].lower() for name in _NAME.findall(text))
        if _CLASSIFIES.search(text):
            yield from ((name, Classification(names, frozenset())) for name in names)


def seems_named(path: Path, name: str) -> bool:
    """Whether an invalid file seems to hold the contract with this id or name."""
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        return bool(re.search(rf"""\b(id|name)["']?\s*:\s*["']?{re.escape(name)}(?![\w.-])""", file.read(MAX_BYTES)))
    return False


def pick_mentioned(names: Iterable[str], sql: str) -> set[str]:
    """Pick the lower-case names that some SQL may refer to. A name such as `net pay` is several words."""
    words = set(re.findall(r"\w+", sql.lower()))
    return {name for name in names if words.issuperset(re.findall(r"\w+", name))}


def _is_sensitive(prop: Element, inherited: bool) -> bool:
    marked = _is_marked(prop)
    is_sensitive = inherited if marked is None else marked
    return is_sensitive or any(_is_sensitive(inner, False) for inner in flags.nested_properties(prop))


def _is_marked(element: Element) -> bool | None:
    """Whether the element's own tags or classification make it sensitive. None if they do not say."""
    flagged = [f"{word}:{value}" for word in SENSITIVE_WORDS if (value := get_custom(element, word))]
    for tag in (*element.get("tags", ()), *flagged):
        words = re.findall(r"[a-z]+", str(tag).lower())
        if any(word in SENSITIVE_WORDS and not _is_negated(words, place) for place, word in enumerate(words)):
            return True
    classification = str(element.get("classification") or get_custom(element, "classification") or "").strip()
    return classification.lower() not in OPEN_CLASSIFICATIONS if classification else None


def _is_negated(words: list[str], place: int) -> bool:
    return (place > 0 and words[place - 1] in OTHER_MEANINGS) or words[place + 1 :] in (["false"], ["no"], ["none"])
