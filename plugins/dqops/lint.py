"""Check a project's files without a database."""

from collections.abc import Sequence
from pathlib import Path

from dqops.core.errors import DqopsError
from dqops.core.settings import Settings
from dqops.core.yaml_file import FileError, YamlFile, yaml_files
from dqops.marts.definition import lint_marts

FOLDERS = ("marts",)


def project_files(root: Path) -> list[Path]:
    if not root.is_dir():
        raise DqopsError(f"The project folder {root} does not exist.")
    return [*root.glob("dqops.yaml"), *(path for folder in FOLDERS for path in yaml_files(root / folder))]


def lint_files(paths: Sequence[Path]) -> list[str]:
    """Each problem reads `path:line: cause`."""
    problems: list[str] = []
    marts = []
    for path in paths:
        try:
            if path.name == "dqops.yaml":
                YamlFile.read(path).parse(Settings)
            else:
                marts.append(path)
        except FileError as error:
            problems += error.problems
    return problems + _mart_problems(marts)


def _mart_problems(paths: Sequence[Path]) -> list[str]:
    """Marts refer to each other, so they are read with the rest of their folder."""
    given = {path.resolve(): path for path in paths}
    folders = {next((up for up in path.parents if up.name == "marts"), None) for path in given}
    siblings = {path: path for folder in folders if folder for path in yaml_files(folder)}
    found = lint_marts((siblings | given).values())
    return [problem for name in dict.fromkeys(path.stem for path in paths) for problem in found.get(name, ())]
