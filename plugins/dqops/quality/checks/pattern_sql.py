"""Write the SQL that matches a pattern: a regular expression, or cheaper tests that give the same answer."""

from dqops.quality.checks import patterns
from dqops.quality.checks.patterns import Term
from dqops.quality.checks.values import text_sql
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import literal

# Trimming searches the set for each byte, so past this size the regular expression is the faster.
MAX_TRIMMED_SET = 40


def match_sql(column: Column, pattern: str) -> str:
    branches = patterns.parse(pattern)
    if column.base in types.TEXT and len(branches) == 1 and _is_positional(branches[0]):
        return _match_by_position(column, branches[0][1:-1])
    return f"{text_sql(column)} ~ {literal(patterns.write(branches))}"


def _is_positional(terms: tuple[Term, ...]) -> bool:
    """Whether a pattern is like `^[A-Z]{2}-[0-9]+$`: anchored runs of small ASCII sets, fixed in width but the last."""
    if len(terms) < 3 or terms[0].atom != "^" or terms[-1].atom != "$":
        return False
    runs = terms[1:-1]
    return all(map(_ascii_members, runs)) and all(run.least == run.most for run in runs[:-1])


def _ascii_members(run: Term) -> str:
    """The characters that a run matches, or an empty string unless they are a few printable ASCII ones."""
    if not run.characters or run.characters[0][0] < ord(" ") or run.characters[-1][1] > ord("~"):
        return ""
    members = "".join(chr(point) for low, high in run.characters for point in range(low, high + 1))
    return members if len(members) <= MAX_TRIMMED_SET else ""


def _match_by_position(column: Column, runs: tuple[Term, ...]) -> str:
    """Match without a regex: test the length, the literal characters with LIKE, and each run with `rtrim`."""
    like_pattern, gap, trims, start = "", "", [], 0
    for run in runs:
        members = _ascii_members(run)
        if len(members) == 1 and run.least == run.most:
            like_pattern += gap + (f"\\{members}" if members in r"\%_" else members) * run.least
            gap = ""
        else:
            gap += "_" * run.least
            all_bytes = f"textsend({column.sql})"
            prefix = all_bytes if run is runs[-1] else f"substr({all_bytes}, 1, {start + run.least})"
            member_bytes = literal(members.replace("\\", "\\\\"))
            trims.append(f"length(rtrim({prefix}, {member_bytes})) <= {start}")
        start += run.least
    last = runs[-1]
    if last.least == last.most:
        length = f"= {start}"
    else:
        length = f">= {start}" if last.most is None else f"between {start} and {start - last.least + last.most}"
    tests = [f"octet_length({column.sql}) {length}"]
    if like_pattern:
        tests.append(f"{text_sql(column)} like {literal(like_pattern + '%')}")
    return " and ".join(tests + trims)
