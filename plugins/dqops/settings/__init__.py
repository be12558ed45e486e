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
    """The language of findings, alerts, the board and most command errors."""
    watch: tuple[str, ...] = ()
    """Schemas that other tools build. They are audited, monitored and watched for drift."""
    watch_servers: dict[str, WatchedServer] = Field(default_factory=dict)
    """Files, and schemas of DuckDB, Trino and Spark, that the monitors watch, each under a name."""
    reader_roles: tuple[str, ...] = ()
    """The roles that may read the marts."""
    traffic_sql: str | None = None
    """A query on your own query log, which gives a mart id or `schema.relation`, and a count."""
    data_age_notice_days: PositiveInt = 90
    """The age of a mart's data from which the guard adds a notice."""
    build_timeout_minutes: PositiveInt = 60
    """The time limit of one mart's query."""
    schema_checks: Literal["enforce", "suggest"] = "enforce"
    """With `suggest`, a contract's flags and options are offered as suggestions, and not run."""
    keep_runs_days: PositiveInt = 400
    """How long stage runs, sent messages, recorded traffic and old builds are kept on record."""
    keep_raw_versions: PositiveInt | None = None
    """How many of each resource's latest versions keep their table. Unset, all do."""

    schedule: Schedule = Schedule.model_construct()
    """What starts the chain."""
    scale: Scale = Scale.model_construct()
    """How sweeps fan out over tasks."""
    alerts: Alerts = Alerts.model_construct()
    """Where alerts go, and how many."""
    contracts: Contracts = Contracts.model_construct()
    """How contracts run, and what is kept of their results."""
    intake: Intake = Intake.model_construct()
    """How files are fetched and kept, and the limits on a file."""
    drift: Drift = Drift.model_construct()
    """How tables are sampled, and how long snapshots are kept."""
    repair: RepairSettings = RepairSettings.model_construct()
    """When a recurring break points at the parser, and whether a model may propose repairs."""
    model: LLMSettings = LLMSettings.model_construct()
    """The caps on the language model."""
    submissions: Submissions = Submissions.model_construct()
    """Where submissions arrive, and how long they are kept."""
    suggest: Suggest = Suggest.model_construct()
    """How rules are suggested."""
    monitors: dict[str, Overrides] = Field(default_factory=dict)
    """Overrides for a `schema.relation`, a pattern, or a dbt `tag:name`. `false` turns its monitors off."""
    dbt: Dbt | None = None
    """The dbt project to follow."""
    checks: Checks = Checks.model_construct()
    """The built-in checks, by the name that their findings show. Each takes `false`, or its thresholds."""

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
