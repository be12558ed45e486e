"""Parse SQL that a user wrote, and refuse it unless it is one query without side effects.

A read-only transaction is not enough: it still lets a query change settings, take locks that outlive it, end other
sessions, or run more SQL from a string. Run what passes here with `binary=True`, whose protocol allows one statement.
"""

import logging
import re
from typing import ClassVar

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dqops.messages.errors import describe, refusal

MAX_LENGTH = 200_000
# The parser backtracks, and each level of some nestings, such as date(date(...)), doubles its work.
NODES_PER_TOKEN = 4
SPARE_NODES = 10_000

RUNS_SQL = re.compile(
    r"(query|table|cursor|schema|database)_to_xml\w*|ts_stat|ts_rewrite|dblink\w*|crosstab\d?|connectby|xpath_table"
)
HAS_EFFECTS = re.compile(
    r"set_config|nextval|setval|setseed|lo(read|write)|lo_(creat|create|import|export|unlink|open|put|from_bytea)"
    r"|pg_(try_)?advisory_\w+|pg_(terminate|cancel)_backend|pg_notify|pg_reload_conf|pg_rotate_logfile|pg_promote"
    r"|pg_read_(binary_)?file|pg_ls_\w+|pg_stat_(statements_)?reset\w*|pg_switch_wal|pg_backup_\w+|pg_wal_replay_\w+"
    r"|pg_(create|drop|copy)_\w*(slot|restore_point)|pg_logical_\w+|pg_replication_(origin|slot)_\w+"
    r"|pg_(clear|restore)_\w+_stats"
)
WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Lock, exp.Command, exp.QueryTransform)

# On other engines, which have no read-only transaction. These run Java, SQL from a string, or change some state.
ENGINE_CALLS = re.compile(
    r"(try_)?reflect|java_method|identifier|table|query(_table)?|json_execute_serialized_sql|write_log|(next|set)val"
    r"|setseed|(en|dis)able_(logging|profiling)|read_\w+"
)
TABLE_FUNCTIONS = re.compile(r"range|generate_series|unnest|(pos)?explode(_outer)?|inline|stack|json_(each|tree)")
OWN_PREFIX = "_dq_"  # of the columns that hold a file's values as written, which no mask would follow

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns about each statement that is refused here anyway


def parse_query(text: str, dialect_name: str = "postgres") -> exp.Query:
    """Return the syntax tree of `text`, or raise a `Refusal` that says why it may not run."""
    if len(text) > MAX_LENGTH:
        raise refusal("core.sql_too_long", limit=MAX_LENGTH)
    dialect = Dialect.get_or_raise(dialect_name)
    try:
        tokens = dialect.tokenize(text)
        (_refuse_functions if dialect_name == "postgres" else _refuse_calls)(tokens)
        trees = dialect.parser(max_nodes=NODES_PER_TOKEN * len(tokens) + SPARE_NODES).parse(tokens, text)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        reason, line = (first.get("description") or "").partition(" for <")[0], first.get("line") or 1
        if reason.startswith("Maximum "):  # of nodes, or of recursion
            raise refusal("core.sql_too_deep", line=line) from None
        raise refusal("core.sql_syntax", reason=reason, line=line, near=first.get("highlight") or "") from None
    except TokenError as error:
        raise refusal("core.sql_unreadable", reason=describe(error.__cause__ or error)) from None
    match [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]:
        case [exp.Query() as query] if not query.find(*WRITES):
            if dialect_name != "postgres":
                _refuse_table_functions(query)
            return query
    raise refusal("core.sql_not_one_query")


def check_subquery(text: str) -> str:
    """Return a query that will run in brackets, where only a query can stand, unless it calls what may not run.

    It is not parsed, so it may use any syntax that PostgreSQL knows.
    """
    try:
        _refuse_functions(_PlainTokenizer(dialect=Postgres()).tokenize(text))
    except TokenError as error:
        raise refusal("core.sql_unreadable", reason=describe(error.__cause__ or error)) from None
    return text


class _PlainTokenizer(Postgres.Tokenizer):
    COMMANDS: ClassVar[set[TokenType]] = set()  # or whatever follows a word such as FETCH could pass for one string


def _refuse_functions(tokens: list[Token]) -> None:
    """Refuse functions with side effects. This looks at tokens, not at calls, because `(x).f` is a call too."""
    for token in tokens:
        name = token.text.lower()
        if not token.token_type.name.endswith("STRING") and (RUNS_SQL.fullmatch(name) or HAS_EFFECTS.fullmatch(name)):
            raise refusal("core.sql_function", name=name)


def _refuse_calls(tokens: list[Token]) -> None:
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        name, is_call = token.text.lower(), following and following.token_type == TokenType.L_PAREN
        if (is_call and ENGINE_CALLS.fullmatch(name)) or name.startswith(OWN_PREFIX):
            raise refusal("core.sql_function", name=name)


def _refuse_table_functions(query: exp.Query) -> None:
    """Allow only the table functions that make rows from their arguments. Others read files, or change settings."""
    for source in query.find_all(exp.Table, exp.Lateral):
        function = source.this.expression if isinstance(source.this, exp.Dot) else source.this
        if isinstance(function, exp.Func):
            name = (function.name if isinstance(function, exp.Anonymous) else function.sql_name()).lower()
            if not TABLE_FUNCTIONS.fullmatch(name):
                raise refusal("core.sql_function", name=name)
