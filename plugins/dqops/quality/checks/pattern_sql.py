"""The SQL that matches a pattern: a regular expression, or cheaper tests that give exactly its answer."""

from dqops.quality.checks import patterns
from dqops.quality.checks.patterns import Term
from dqops.quality.checks.values import as_text
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import literal

# Trimming searches the set for each byte, so past this size the regular expression is the faster.
MAX_TRIMMED_SET = 40


def matches(column: Column, pattern: str) -> str:
    branches = patterns.parse(pattern)
    if column.base in types.TEXT and len(branches) == 1 and _is_positional(branches[0]):
        return _by_position(column, branches[0][1:-1])
    return f"{as_text(column)} ~ {literal(patterns.spelled(branches))}"


def _is_positional(terms: tuple[Term, ...]) -> bool:
    """Anchored runs of small ASCII sets, of fixed width but for the last: the shape of most codes and identifiers."""
    if len(terms) < 3 or terms[0].atom != "^" or terms[-1].atom != "$":
        return False
    runs = terms[1:-1]
    return all(map(_members, runs)) and all(run.least == run.most for run in runs[:-1])


def _members(run: Term) -> str:
    """The characters of a run, or nothing if they are not a few printable ASCII ones."""
    if not run.characters or run.characters[0][0] < ord(" ") or run.characters[-1][1] > ord("~"):
        return ""
    members = "".join(chr(point) for low, high in run.characters for point in range(low, high + 1))
    return members if len(members) <= MAX_TRIMMED_SET else ""


def _by_position(column: Column, runs: tuple[Term, ...]) -> str:
    """Test the length, the literal characters with LIKE, and each run by trimming its set off the bytes up to it."""
    skeleton, gap, trims, start = "", "", [], 0
    for run in runs:
        members = _members(run)
        if len(members) == 1 and run.least == run.most:
            skeleton += gap + (f"\\{members}" if members in r"\%_" else members) * run.least
            gap = ""
        else:
            gap += "_" * run.least
            whole = f"textsend({column.sql})"
            upto = whole if run is runs[-1] else f"substr({whole}, 1, {start + run.least})"
            member_bytes = literal(members.replace("\\", "\\\\"))
            trims.append(f"length(rtrim({upto}, {member_bytes})) <= {start}")
        start += run.least
    last = runs[-1]
    length = f">= {start}" if last.most is None else f"between {start} and {start - last.least + last.most}"
    tests = [f"octet_length({column.sql}) {f'= {start}' if last.least == last.most else length}"]
    if skeleton:
        tests.append(f"{as_text(column)} like {literal(skeleton + '%')}")
    return " and ".join(tests + trims)
