"""What every command shares: `--json`, `--no-persist`, its context, and the exit codes."""

import functools
import getpass
import logging
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import click
import psycopg

from dqops.cli._clients import CommandClients
from dqops.cli._logging import log_to_terminal
from dqops.cli._text import print_error
from dqops.core.context import Context, open_context
from dqops.core.database import Warehouse, to_json
from dqops.core.stopping import stop_on
from dqops.messages.errors import DqopsError, Refusal
from dqops.settings import settings_or_defaults

log = logging.getLogger(__name__)

DATA_FAILED = 1
COULD_NOT_WORK = 2


@dataclass(frozen=True)
class Invocation:
    root: Path
    dsn: str | None
    as_json: bool
    persist: bool
    stdout: TextIO

    @property
    def user(self) -> str:
        return getpass.getuser()

    def context(self, *, needs_schema: bool = True) -> Context:
        """Connect to the warehouse, until the command ends. A dry run that needs no schema may never look for one."""
        clients = CommandClients()
        if self.dsn:
            warehouse = Warehouse.from_dsn(self.dsn, writable=self.persist)
        elif not (self.persist or needs_schema):
            found = functools.cache(lambda: clients.warehouse(writable=False))
            warehouse = Warehouse(lambda: found().connect(), writable=False)
        else:
            warehouse = clients.warehouse(writable=self.persist)
        opened = open_context(warehouse, self.root, clients, needs_schema=needs_schema)
        return click.get_current_context().with_resource(opened)

    def report(self, document: Mapping[str, Any], text: str, *, exit_code: int = 0) -> None:
        """Print the result, as JSON or for a person, and end the command unless `exit_code` is 0."""
        indent = 2 if self.stdout.isatty() else None
        click.echo(to_json(document, indent) if self.as_json else text, self.stdout)
        if exit_code:
            sys.exit(exit_code)

    def confirm(self, text: str, **document: Any) -> None:
        """Report a decision, or that a dry run did not carry it out."""
        self.report({"persist": self.persist, **document}, self.mark_dry(text))

    def mark_dry(self, text: str) -> str:
        """Return the text that tells of a change, with a notice before it if this is a dry run."""
        return text if self.persist else f"Dry run, not done: {text}"


def with_invocation(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, and an `Invocation` as its first argument."""

    @click.option("--no-persist", is_flag=True, help="Say what would happen, and leave no trace.")
    @click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
    @functools.wraps(function)
    def command(*, as_json: bool, no_persist: bool, **arguments: Any) -> None:
        options = click.get_current_context().find_root().params
        log_to_terminal(verbose=options["verbose"])
        cli = Invocation(options["project"], options["dsn"], as_json, not no_persist, sys.stdout)
        try:
            # Whatever a provider or a user's parser prints must not end up in the JSON document.
            with redirect_stdout(sys.stderr if as_json else sys.stdout), stop_on(signal.SIGINT, signal.SIGTERM):
                function(cli, **arguments)
        except KeyboardInterrupt:  # click would exit with 1, which says that the data failed
            sys.exit(128 + signal.SIGINT)
        except (click.ClickException, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            is_expected = isinstance(error, DqopsError | psycopg.Error | OSError)
            if options["verbose"] or not is_expected:
                log.exception("The command failed")
            language = settings_or_defaults(cli.root).language
            reason = error.message.text(language) if isinstance(error, DqopsError) else str(error)
            if as_json:
                click.echo(to_json({"error": reason}))
            print_error(reason)
            sys.exit(DATA_FAILED if isinstance(error, Refusal) else COULD_NOT_WORK)

    return command
