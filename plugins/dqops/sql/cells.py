"""Values as text for a person to see. They are shortened and masked before they leave the database."""

from collections.abc import Sequence

from dqops.sql.names import literal

MASK = "***"
MAX_CHARACTERS = 200


def cell_sql(expression: str, *, masked: bool) -> str:
    if masked:
        return f"case when {expression}::text is not null then {literal(MASK)} end"
    return f'left({expression}::text, {MAX_CHARACTERS}) collate "C"'


def array_sql(items: Sequence[str]) -> str:
    return f"array[{', '.join(items)}]::text[]"
