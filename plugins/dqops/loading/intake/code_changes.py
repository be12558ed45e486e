"""Find out whether a change of dqops, a library or a parser changes what a file loads as, and tell the user if so."""

from collections.abc import Sequence
from pathlib import Path

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.loading.intake.evidence import retrieve_version
from dqops.loading.intake.parsers import Parser
from dqops.loading.intake.reread import reread, source_of
from dqops.loading.registry.provenance import changed_code
from dqops.loading.registry.versions import Version
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError

SQL = queries("loading/intake/loads")


def compare_with_todays_code(ctx: Context, tx: Tx, version: Version, file: Path, parser: Parser) -> Sequence[Message]:
    """Return how the version's bytes would now load differently, under its own settings. No change is remembered."""
    source = source_of(version.resource_identity, version.provenance)
    today = parser.provenance(source)
    if version.is_read_alike_by(today):
        return []
    with reread(ctx, tx, version, file, source, parser) as again:
        differences = again.differences
    if not differences and ctx.persist:
        tx.execute(SQL["confirm"], {"id": version.id, "code": jsonb(today.code)})
    return differences


def check_earlier_file(ctx: Context, tx: Tx, earlier: Version, parser: Parser) -> list[Message]:
    """Compare on the last file's evidence: new bytes or new settings cannot show what new code alone has changed."""
    if earlier.parse_settings is None or earlier.parse_settings.get("parser") != parser.reference:
        return []
    if earlier.is_read_alike_by(parser.provenance(source_of(earlier.resource_identity, earlier.provenance))):
        return []
    try:
        with retrieve_version(ctx, earlier) as file:
            return describe_change(earlier, parser, compare_with_todays_code(ctx, tx, earlier, file, parser))
    except DqopsError:
        return _notice("not_compared", earlier, parser)


def describe_change(version: Version, parser: Parser, differences: Sequence[Message]) -> list[Message]:
    return _notice("read_differently", version, parser, how=differences) if differences else []


def _notice(key: str, version: Version, parser: Parser, **details: object) -> list[Message]:
    """Name what has changed since the code that last read the version's file as it is stored."""
    today = parser.provenance(source_of(version.resource_identity, version.provenance))
    changed = changed_code(version.confirmed, today)
    upgraded = [f"{name} {old} → {new}" for name, (old, new) in changed.items() if name in parser.libraries]
    if "normalization_version" in changed:
        upgraded.insert(0, "dqops")
    if parser.reference and version.confirmed.libraries is None:  # the first release kept no versions of them
        upgraded += [f"{name} ? → {parser.libraries[name]}" for name in parser.own_libraries]
    edited = [parser.reference] if parser.reference and "parser_version" in changed else []
    if not upgraded and version.rejection:
        return []  # the user has just edited their parser to mend this file
    facts = {"version": version.version, "table": version.relation.sql, "is_upgrade": bool(upgraded)}
    facts |= {"code_before": version.confirmed.code, "code_after": today.code}  # to tell when it is undone
    return [message(f"intake.{key}", changed=[*upgraded, *edited], **facts, **details)]
