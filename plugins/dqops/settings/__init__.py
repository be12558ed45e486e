"""The keys of `dqops.yaml`, and how it is loaded. Each job's section is a class in a module of this package."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from dqops.messages import Language
from dqops.messages.errors import DqopsError, failure
from dqops.settings.alerts import Alerts
from dqops.settings.chain import Scale, Schedule, Silence
from dqops.settings.contracts import Contracts, DuplicateRows, NullShare, Volume
from dqops.settings.dbt import Dbt
from dqops.settings.intake import Intake, Repeated
from dqops.settings.marts import AmountNames, Coverage, SourcesChanged
from dqops.settings.monitors import Overrides, WatchedServer
from dqops.settings.repair import Drift, LLMSettings, RepairSettings
from dqops.settings.submissions import Submissions
from dqops.settings.suggest import Suggest
from dqops.settings.switch import ON, Switch
from dqops.settings.yaml_file import Strict, YamlFile


class Checks(Strict):
    """The `checks:` section: each built-in check that can be tuned or turned off."""

    mart_hidden_despite_rows: Switch = ON
    mart_missing: Switch = ON
    mart_built_empty: Switch = ON
    mart_source_coverage: Coverage = Coverage.model_construct()
    mart_sources_changed: SourcesChanged = SourcesChanged.model_construct()
    mart_amount_filter_before_aggregation: AmountNames = AmountNames.model_construct()
    mart_amount_column_is_text: AmountNames = AmountNames.model_construct()
    mart_columns_differ: Switch = ON

    min_rows: Switch = ON
    not_null: Switch = ON
    business_key: Switch = ON
    volume: Volume = Volume.model_construct()
    null_share: NullShare = NullShare.model_construct()
    duplicate_rows: DuplicateRows = DuplicateRows.model_construct()

    load_rejected: Switch = ON
    load_failed: Repeated = Repeated.model_construct()
    load_doubtful: Switch = ON
    load_changed: Switch = ON
    unreachable: Repeated = Repeated.model_construct()
    serving_html: Repeated = Repeated.model_construct()
    header_changed: Switch = ON
    source_late: Switch = ON
    resource_vanished: Switch = ON

    schema_drift: Switch = ON
    semantic_drift: Switch = ON
    parser_regression: Switch = ON
    mart_held: Switch = ON
    repair_waiting: Switch = ON
    code_lane: Switch = ON

    dbt_artifacts: Switch = ON
    dbt_model_failed: Switch = ON
    dbt_test_failed: Switch = ON
    dbt_source_stale: Switch = ON
    dbt_skipped: Switch = ON
    dbt_missing: Switch = ON

    chain_silent: Silence = Silence.model_construct()

    def enabled(self, check: str) -> bool:
        return check not in type(self).model_fields or bool(getattr(self, check).enabled)


class Settings(Strict):
    """The whole file. Defaults use `model_construct`, which skips building a validator, to keep start-up fast."""

    language: Language = "en"
    watch: tuple[str, ...] = ()
    watch_servers: dict[str, WatchedServer] = Field(default_factory=dict)
    reader_roles: tuple[str, ...] = ()
    traffic_sql: str | None = None
    data_age_notice_days: PositiveInt = 90
    build_timeout_minutes: PositiveInt = 60
    schema_checks: Literal["enforce", "suggest"] = "enforce"
    keep_runs_days: PositiveInt = 400
    keep_raw_versions: PositiveInt | None = None
    """How many of each resource's latest versions keep their table. Unset, all do."""

    schedule: Schedule = Schedule.model_construct()
    scale: Scale = Scale.model_construct()
    alerts: Alerts = Alerts.model_construct()
    contracts: Contracts = Contracts.model_construct()
    intake: Intake = Intake.model_construct()
    drift: Drift = Drift.model_construct()
    repair: RepairSettings = RepairSettings.model_construct()
    model: LLMSettings = LLMSettings.model_construct()
    submissions: Submissions = Submissions.model_construct()
    suggest: Suggest = Suggest.model_construct()
    monitors: dict[str, Overrides] = Field(default_factory=dict)
    dbt: Dbt | None = None
    checks: Checks = Checks.model_construct()

    @model_validator(mode="after")
    def _require_known_servers(self) -> Self:
        for name, server in self.watch_servers.items():
            if "." in name or name in (*self.watch, "mart"):
                raise ValueError(f"watch_servers.{name} needs a name that has no dot and is not a watched schema's")
            is_mapped = name in self.contracts.servers
            if is_mapped == bool(server.files or server.database):
                raise ValueError(f"watch_servers.{name} needs one of files, database and a contracts.servers.{name}")
            if is_mapped and "schemas" not in server.model_fields_set:
                raise ValueError(f"watch_servers.{name} needs schemas")
        return self


def load_settings(root: Path) -> Settings:
    if not root.is_dir():
        raise failure("setup.no_project", path=str(root))
    path = root / "dqops.yaml"
    return YamlFile.read(path).parse(Settings) if path.exists() else Settings.model_construct()


def settings_or_defaults(root: Path) -> Settings:
    """Load the settings, or the defaults if that fails. Error reports use this: the error may be in `dqops.yaml`."""
    try:
        return load_settings(root)
    except DqopsError:
        return Settings.model_construct()
