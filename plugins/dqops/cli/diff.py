"""Compare two tables or views, row by row.

A and B are SCHEMA.TABLE. Rows are matched by --key, or by a primary key, or else as multisets. Exits 1 if they differ.
"""

import click

from dqops.cli._diffs import diff_document, diff_text, with_diff_options
from dqops.cli._invocation import DATA_FAILED, Invocation, with_invocation
from dqops.quality.diff.options import Options
from dqops.sql.names import parse_table_name
from dqops.stages.diffs import diff_tables


@click.command("diff")
@click.argument("a")
@click.argument("b")
@with_invocation
@with_diff_options
def command(cli: Invocation, a: str, b: str, options: Options, samples: int | None) -> None:
    relations = parse_table_name(a), parse_table_name(b)
    diff = diff_tables(cli.context(needs_schema=False), *relations, options, samples=samples)
    cli.report(diff_document(diff), diff_text(diff), exit_code=0 if diff.is_same else DATA_FAILED)
