"""The `dqops` command. Each module of this package is the subcommand of its name."""

import ast
import atexit
import gc
import pkgutil
from importlib import import_module
from pathlib import Path

import click


class _LazyGroup(click.Group):
    """Imports only the subcommand that runs. `--help` reads the others' docstrings from their source."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        # A command is brief. The collector would keep rescanning its modules and parsed files, and once more at exit.
        gc.set_threshold(300_000)
        atexit.register(gc.freeze)
        module = import_module(f"{__name__}.{cmd_name}")
        command: click.Command = module.command
        command.help = command.help or module.__doc__
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _headline(name)) for name in self.list_commands(ctx)])


def _headline(name: str) -> str:
    source = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--project",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="DQOPS_PROJECT",
    default=".",
    show_envvar=True,
    help="The project folder.",
)
@click.option(
    "--dsn",
    envvar="DQOPS_DSN",
    show_envvar=True,
    help="The warehouse. Without it, Airflow's connection dqops_warehouse.",
)
@click.option("-v", "--verbose", is_flag=True, help="Log each step, and show tracebacks.")
@click.version_option(package_name="airflow-dqops", prog_name="dqops")
def main(project: Path, dsn: str | None, verbose: bool) -> None:
    """Keep a PostgreSQL warehouse honest.

    Exit codes: 0 done, 1 data failed a check, 2 could not do the work.
    """
