"""Tell from a mart's SQL whether it uses a column of its sources."""

import re
from functools import lru_cache

from dqops.marts.template import MartTemplate

_SELECT_STAR = re.compile(r"(?:\b(?:select|distinct|all)|[,.)])\s*\*(?!\s*[\w(\"])|\*\s*from\b", re.IGNORECASE)


@lru_cache(maxsize=4096)  # asked once for each table of a stack
def uses_column(template: MartTemplate, column: str) -> bool:
    """Whether a mart may read a source column of this name. When in doubt, it says yes."""
    named = (name for macro in template.macros for name in (*macro.expected_columns, *macro.require_columns))
    if column.lower() in map(str.lower, named):
        return True
    lists_its_columns = template.macros and all(macro.expected_columns for macro in template.macros)
    quoted = column.replace('"', '""')
    mention = re.compile(rf"(?<!\w){re.escape(quoted)}(?!\w)", re.IGNORECASE)
    return bool(mention.search(template.text) or (not lists_its_columns and _SELECT_STAR.search(template.text)))
