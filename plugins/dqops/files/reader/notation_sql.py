"""Run the notations in SQL. Each function takes an SQL expression and returns one, on a single line."""

from dqops.files.reader import notation
from dqops.files.reader.cells import MISSING
from dqops.files.reader.notation import Steps
from dqops.sql.names import literal, literal_array


def steps_sql(value: str, steps: Steps) -> str:
    """A notation's steps as SQL. It gives text that PostgreSQL reads exactly, or NULL if the steps reject the value."""
    text = _trim(value)
    for step in steps:
        match step:
            case notation.Replace(pattern):
                replacement = step.replacement(r"\N")
                text = f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)})"
            case notation.Require(pattern):
                text = f"substring({text} from {literal(f'^(?:{pattern})$')})"
            case notation.Swap(pairs) if all(len(old) == 1 for old in pairs):
                olds = sorted(pairs, key=lambda old: not pairs[old])  # translate deletes those that come last
                text = f"translate({text}, {literal(''.join(olds))}, {literal(''.join(pairs[old] for old in olds))})"
            case notation.Swap(pairs):
                for old, new in pairs.items():
                    text = f"replace({text}, {literal(old)}, {literal(new)})"
            case notation.Lowercase():
                text = f"lower({text})"
    return text


def has_value_sql(value: str) -> str:
    """Whether the value is neither NULL, nor empty, nor a word for no value such as `n/a`."""
    return f"{value} is not null and lower({_trim(value)}) <> all({literal_array(['', *sorted(MISSING)])})"


def matches_sql(value: str, pattern: str) -> str:
    """Whether all of the value matches the pattern."""
    return f'({value}::text collate "C" ~ {literal(f"^{pattern}$")})'


def _trim(value: str) -> str:
    spaces = literal(notation.WHITESPACE.replace("\n", ""))
    return f'btrim(({value})::text collate "C", {spaces} || chr(10))'
