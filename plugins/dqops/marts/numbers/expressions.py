"""Write the SQL that reads text as a number, in the Reader's notations.

Most values can be read in only one way. A decimal mark is needed just for the ambiguous ones, such as `1.234`.
"""

import re

import psycopg

from dqops.files.reader.notation import DIGITS, NUMBER
from dqops.files.reader.notation_sql import has_value_sql, matches_sql, steps_sql
from dqops.messages.errors import Refusal, refusal
from dqops.sql.names import literal

_OPENING, _CLOSING = "/* to_numeric */", "/* end of to_numeric */"
_THOUSANDS = {".": ",\uff0c", ",": ".\uff0e"}  # for each decimal mark, the other one, also in its full width
_BEFORE_A_MARK = f"[0-9\uff10-\uff19]+[{''.join(_THOUSANDS.values())}]"
_LEADING_ZERO = r"0\&"
_NOT_A_NUMBER, _AMBIGUOUS = "22DQ1", "22DQ2"  # raised by dqops.refuse_number


def number_sql(argument: str, mark: str | None, *, only_this_mark: bool) -> str:
    """The value as numeric. `mark` settles ambiguous values; without one they stop the query, as unreadable ones do."""
    value = f"({argument})"
    marks = [mark] if mark and only_this_mark else sorted(NUMBER, key=lambda each: each != mark)
    unsettled = "false" if mark else is_ambiguous_sql(value)
    # Amounts with cents are common and never ambiguous, and need none of the slow steps for signs and spaces.
    has_cents = matches_sql(value, "-?[0-9.,]*[.,][0-9][0-9]?")
    by_digits = ", ".join(steps_sql(value, DIGITS[each]) for each in marks)
    by_notation = ", ".join(read_sql(value, each) for each in marks)
    read = (
        f"case when pg_typeof({value}) in ('numeric'::regtype, 'float4'::regtype, 'float8'::regtype) "
        f"then nullif({value}::text, 'NaN') "
        f"when {has_cents} then coalesce({by_digits}, {_refuse(argument, 'false')}) "
        f"when not ({has_value_sql(value)}) then null "
        f"when {unsettled} then {_refuse(argument, 'true')} "
        f"else coalesce({by_notation}, {_refuse(argument, 'false')}) end"
    )
    is_plain = is_plain_sql(value, mark) if "." in marks else matches_sql(value, "-?[0-9]+")
    # The result takes the column's name, because the column stands after ELSE.
    return f"(case {_OPENING} when not {is_plain} then {read} {_CLOSING} else {value}::text end)::numeric"


def shorten(sql: str) -> str:
    """Take the notations out of a resolved query. What remains cannot be run, but shows which columns are used."""
    return re.sub(f"{re.escape(_OPENING)}.*?{re.escape(_CLOSING)}", "when false then null", sql, flags=re.DOTALL)


def respell_sql(value: str, mark: str) -> str:
    """The value as text, with an ambiguous one rewritten so that it needs no mark: `1234`, or else `01.234`.

    Its currency and other signs stay, since the mart may serve them too.
    """
    bare = f"translate({value}::text collate \"C\", {literal(_THOUSANDS[mark])}, '')"
    clear = f"regexp_replace({bare}, {literal(_BEFORE_A_MARK)}, {literal(_LEADING_ZERO)})"
    return (
        f"case when not {is_plain_sql(value)} and {is_ambiguous_sql(value)} "
        f'then {clear} collate "default" else {value}::text end'
    )


def read_sql(value: str, mark: str) -> str:
    return steps_sql(value, NUMBER[mark])


def is_ambiguous_sql(value: str) -> str:
    return f"({read_sql(value, '.')} <> {read_sql(value, ',')}) is true"


def is_plain_sql(value: str, mark: str | None = None) -> str:
    """Whether the value can be cast as it stands. Asking is far cheaper than running a notation."""
    is_plain = matches_sql(value, "-?[0-9]+(?:[.][0-9]+)?")
    return is_plain if mark == "." else f"""({is_plain} and {value}::text collate "C" not like '%.___')"""


def explain_error(error: psycopg.Error) -> Refusal | None:
    """Return the refusal for an error that `to_numeric` raised, and None for any other."""
    column, value = error.diag.column_name, error.diag.message_detail
    if error.sqlstate == _AMBIGUOUS:
        return refusal("marts.number_ambiguous", column=column, value=value)
    return refusal("marts.number_unreadable", column=column, value=value) if error.sqlstate == _NOT_A_NUMBER else None


def _refuse(argument: str, is_ambiguous: str) -> str:
    return f"dqops.refuse_number({literal(argument)}, ({argument})::text, {is_ambiguous})"
