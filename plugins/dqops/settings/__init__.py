"""`dqops.yaml`. Each job declares its keys and its tunable checks in a module of this package."""

from pathlib import Path

from dqops.messages import Language
from dqops.messages.errors import DqopsError
from dqops.settings import alerts, chain, contracts, intake, marts, repair, submissions, suggest
from dqops.settings.yaml_file import YamlFile


class Checks(marts.Checks, contracts.Checks, intake.Checks, repair.Checks, chain.Checks):
    def enabled(self, check: str) -> bool:
        return check not in type(self).model_fields or bool(getattr(self, check).enabled)


class Settings(
    chain.Keys, marts.Keys, alerts.Keys, contracts.Keys, intake.Keys, repair.Keys, submissions.Keys, suggest.Keys
):
    language: Language = "en"
    watch: tuple[str, ...] = ()
    checks: Checks = Checks.model_construct()


def load_settings(root: Path) -> Settings:
    if not root.is_dir():
        raise DqopsError(f"The project folder {root} does not exist.")
    path = root / "dqops.yaml"
    return YamlFile.read(path).parse(Settings) if path.exists() else Settings.model_construct()


def settings_or_defaults(root: Path) -> Settings:
    """For reporting a failure, which may be that of `dqops.yaml` itself."""
    try:
        return load_settings(root)
    except DqopsError:
        return Settings.model_construct()
