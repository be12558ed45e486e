"""Check a project's files without a database."""

from collections.abc import Sequence
from pathlib import Path

from dqops.loading.intake.source_files import read_source_file
from dqops.marts.definition import lint_marts
from dqops.messages.errors import failure
from dqops.migrate.definition import Migration
from dqops.quality.contracts.lint import lint as lint_contract
from dqops.settings import Settings
from dqops.settings.yaml_file import FileError, YamlFile, yaml_files
from dqops.submissions.contract import lint as lint_submission

FOLDERS = ("marts", "contracts", "sources", "migrations", "submissions")
# A file outside a project's folders is recognised by a key that only its kind has.
KIND_BY_KEY = {"sql": "marts", "resources": "sources", "transform": "migrations"}


def project_files(root: Path) -> list[Path]:
    if not root.is_dir():
        raise failure("setup.no_project", path=str(root))
    return [*root.glob("dqops.yaml"), *(path for folder in FOLDERS for path in yaml_files(root / folder))]


def lint_files(paths: Sequence[Path]) -> list[str]:
    """Return the problems in these files, each as `path:line: cause`."""
    problems: list[str] = []
    marts: list[Path] = []
    sources: set[str] = set()
    for path in paths:
        try:
            match _kind_of_file(path):
                case "settings":
                    problems += _lint_settings(YamlFile.read(path))
                case "marts":
                    marts.append(path)
                case "sources":
                    sources.update(read_source_file(path, taken=sources))
                case "migrations":
                    YamlFile.read(path).parse(Migration)
                case "submissions":
                    problems += lint_submission(path)
                case _:
                    problems += lint_contract(path)
        except FileError as error:
            problems += error.problems
    return problems + _lint_marts_with_siblings(marts)


def _lint_settings(file: YamlFile) -> list[str]:
    """A target folder may not exist before dbt runs, as in CI. But the dbt project's own folder is always a slip."""
    dbt = file.parse(Settings).dbt
    if dbt and (file.path.parent / dbt.target / "dbt_project.yml").exists():
        return [file.problem(("dbt", "target"), f"is the dbt project; give {Path(dbt.target, 'target')}")]
    return []


def _kind_of_file(path: Path) -> str:
    if path.name == "dqops.yaml":
        return "settings"
    if path.resolve().parent.name in FOLDERS:
        return path.resolve().parent.name
    data = YamlFile.read(path).data
    return next((kind for key, kind in KIND_BY_KEY.items() if isinstance(data, dict) and key in data), "contracts")


def _lint_marts_with_siblings(paths: Sequence[Path]) -> list[str]:
    """Lint these marts together with the rest of their folder, because marts refer to each other."""
    given = {path.resolve(): path for path in paths}
    folders = {next((parent for parent in path.parents if parent.name == "marts"), None) for path in given}
    siblings = {path: path for folder in folders if folder for path in yaml_files(folder)}
    problems = lint_marts((siblings | given).values())
    return [problem for name in dict.fromkeys(path.stem for path in paths) for problem in problems.get(name, ())]
