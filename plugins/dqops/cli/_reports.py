"""`--junit` and `--markdown`: check results as files for a CI system, from any command that runs checks."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from dqops.cli._invocation import Invocation
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe, failure
from dqops.quality.checks.reports import Section, junit_xml, markdown_summary
from dqops.settings import settings_or_defaults

FILE = click.Path(dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class Reports:
    """The files that were asked for. They are the command's output, so a dry run writes them too."""

    root: Path
    junit: Path | None
    markdown: Path | None

    @property
    def wanted(self) -> bool:
        return bool(self.junit or self.markdown)

    def write(self, sections: Sequence[Section], problems: Sequence[str] = ()) -> None:
        """Write the results. `problems` say what could not be run at all, and count as checks in error."""
        if not self.wanted:
            return
        language = settings_or_defaults(self.root).language
        if not problems and not any(section.checks for section in sections):
            problems = [message("ci.no_checks").text(language)]
        sections = [*sections, *([Section.of_problems(problems)] if problems else [])]
        if self.junit:
            _save(self.junit, junit_xml(sections))
        if self.markdown:
            _save(self.markdown, markdown_summary(sections, language))


def with_reports(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the two options, as its argument `reports`. It goes right under `with_invocation`.

    The files say "did not finish" until the command writes them, so that a crash never leaves an earlier run's passes.
    """

    @click.option("--junit", type=FILE, metavar="FILE", help="Also write the results as JUnit XML.")
    @click.option("--markdown", type=FILE, metavar="FILE", help="Also write a summary in Markdown.")
    @functools.wraps(function)
    def command(cli: Invocation, *, junit: Path | None, markdown: Path | None, **arguments: Any) -> None:
        if junit and markdown and junit.resolve() == markdown.resolve():
            raise click.UsageError("--junit and --markdown need a file each.")
        reports = Reports(cli.root, junit, markdown)
        if not reports.wanted:
            return function(cli, reports=reports, **arguments)
        language = settings_or_defaults(cli.root).language
        reports.write([], [message("ci.unfinished").text(language)])
        try:
            return function(cli, reports=reports, **arguments)
        except Exception as error:
            reports.write([], [error.message.text(language) if isinstance(error, DqopsError) else describe(error)])
            raise

    return command


def _save(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise failure("ci.cannot_write", path=str(path), reason=error.strerror) from None
