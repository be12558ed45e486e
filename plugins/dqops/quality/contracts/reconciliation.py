"""Read a `reconcile` rule: which other table an object must agree with, and in what."""

from collections.abc import Mapping
from typing import Any

from dqops.messages.errors import DqopsError, Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.diff.options import Options, Tolerance
from dqops.sql.names import Relation, parse_table_name

_COMMON_KEYS = {"with", "compare", "renamed", "tolerance", "where", "otherWhere", "server"}
_KEYS = {"counts": {"by"}, "sums": {"by", "columns"}, "rows": {"key", "columns", "exclude"}}


def read_reconciliation(written: Any, schema: str) -> rules.Reconcile:
    """Raises a `Refusal` that names the mistake. A bare table in `with` is in `schema`."""
    match written:
        case {"with": str(name), "compare": "counts" | "sums" | "rows" as compare}:
            if compare == "sums" and not written.get("columns"):
                raise refusal("diff.bad_rule")
        case _:
            raise refusal("diff.bad_rule")
    if unknown := sorted(map(str, written.keys() - _COMMON_KEYS - _KEYS[compare])):
        raise refusal("contracts.unknown_keys", keys=unknown)
    if compare == "rows" and "server" in written:
        raise refusal("diff.not_here")
    try:
        other = parse_table_name(name) if "." in name else Relation(schema, name)
        return rules.Reconcile(
            name, other, compare, _read_names(written, "by"), _read_options(written), written.get("server")
        )
    except DqopsError as error:
        raise Refusal(error.message) from None


def _read_options(written: Mapping[str, Any]) -> Options:
    for key, form in (("renamed", dict), ("where", str), ("otherWhere", str), ("server", str)):
        if key in written and not isinstance(written[key], form):
            raise refusal("diff.bad_option", key=key)
    return Options(
        key=_read_names(written, "key") if "key" in written else None,
        columns=_read_names(written, "columns"),
        exclude=_read_names(written, "exclude"),
        renamed=tuple((str(own), str(other)) for own, other in written.get("renamed", {}).items()),
        tolerance=Tolerance.parse(str(written["tolerance"])) if "tolerance" in written else None,
        where_a=written.get("where"),
        where_b=written.get("otherWhere", written.get("where")),
    )


def _read_names(written: Mapping[str, Any], key: str) -> tuple[str, ...]:
    match written.get(key, []):
        case str(name):
            return (name,)
        case list(names) if all(isinstance(name, str | int) for name in names):
            return tuple(map(str, names))
    raise refusal("diff.bad_option", key=key)
