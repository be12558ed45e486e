"""The base class of the dqops operators, which opens the warehouse and the project, and decides on a dry run."""

import logging
import signal
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator
from airflow.sdk import Context as TaskContext
from airflow.sdk.exceptions import AirflowFailException

from dqops.core.stopping import stop_all, stop_on
from dqops.core.summary import Summary, without_text
from dqops.integrations.project import project_root
from dqops.operators.board_link import BoardLink

if TYPE_CHECKING:
    from jinja2 import Environment

    from dqops.core.context import Context

log = logging.getLogger(__name__)

CHAIN_ASSET_PREFIX = "dqops_stage_"


class DqopsOperator(BaseOperator):
    """Opens the project and the warehouse, and hands them to `run`. Its summary becomes the task's XCom.

    :param conn_id: The warehouse's Postgres connection.
    :param project: The project folder. By default `DQOPS_PROJECT`, or else Airflow's home.
    :param persist: False makes a dry run. So does a false `persist` in the run's params or conf, or a dry run upstream.
        A template must give true or false.
    """

    template_fields: Sequence[str] = ("conn_id", "project", "persist")
    operator_extra_links = (BoardLink(),)
    ui_color = "#d7eee6"

    def __init__(
        self, *, conn_id: str = "dqops_warehouse", project: str | None = None, persist: bool | str = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.conn_id = conn_id
        self.project = project
        self.persist = persist

    @property
    def root(self) -> Path:
        return Path(self.project) if self.project else project_root()

    def run(self, ctx: "Context", context: TaskContext) -> Any:
        """Do the work. Import the job here, so that DAG files parse without it."""
        raise NotImplementedError

    def needs_schema(self, persist: bool) -> bool:
        return True

    def execute(self, context: TaskContext) -> Any:
        from dqops.core.context import open_context
        from dqops.integrations.connections import AirflowClients
        from dqops.operators.task_log import hiding_values

        persist = self.persists(context)
        clients = AirflowClients()
        warehouse = clients.warehouse(self.conn_id, writable=persist)
        needs_schema, run_id = self.needs_schema(persist), f"{self.dag_id}/{context['run_id']}"
        with (
            hiding_values(),
            stop_on(signal.SIGALRM),  # on a timeout, Airflow calls `on_kill` only after the threads have ended
            open_context(warehouse, self.root, clients, needs_schema=needs_schema, run_id=run_id) as ctx,
        ):
            result = self.run(ctx, context)
        return without_text(result) if isinstance(result, dict) else result

    def push_summary(self, context: TaskContext, summary: Summary) -> None:
        """Make a summary the task's XCom, before the task fails."""
        context["ti"].xcom_push("return_value", without_text(summary))

    def on_kill(self) -> None:
        stop_all()

    def render_template_fields(self, context: TaskContext, jinja_env: "Environment | None" = None) -> None:
        context["params"] = self.read_params(context)
        super().render_template_fields(context, jinja_env)

    def read_params(self, context: TaskContext) -> dict[str, Any]:
        """The run's params. The suite's DAGs follow their conf even where `dag_run_conf_overrides_params` is off."""
        conf = _read_conf(context) if self._is_in_suite() else {}
        given = {name: self.dag.params.get_param(name) for name in conf if name in self.dag.params}
        return {**context["params"], **{name: copy(param).resolve(conf[name]) for name, param in given.items()}}

    def persists(self, context: TaskContext) -> bool:
        """Whether this run may write. Unknown conf keys fail the task, since one may be a misspelt `persist`."""
        if unknown := self.unknown_conf(context):
            raise AirflowFailException(
                f"Unknown conf keys: {', '.join(unknown)}. This DAG takes: {', '.join(self.dag.params)}."
            )
        answers = [self.persist, context["params"].get("persist", True), _read_conf(context).get("persist", True)]
        flags = [_parse_persist(answer) for answer in answers]
        return all(flags) and all(map(_was_persisted, chain_events(context)))

    def unknown_conf(self, context: TaskContext) -> list[str]:
        """The conf keys that are not params. Only the suite's DAGs are checked: a user's DAG may have any conf."""
        return sorted(set(_read_conf(context)) - set(self.dag.params)) if self._is_in_suite() else []

    def _is_in_suite(self) -> bool:
        return self.dag_id.startswith("dqops_")


def _read_conf(context: TaskContext) -> dict[str, Any]:
    return getattr(context.get("dag_run"), "conf", None) or {}


def _parse_persist(value: object) -> bool:
    """Read true or false, also as the text that a template gives. Anything else fails the task before it writes."""
    text = str(value).strip().lower()
    if text not in ("true", "false"):
        raise AirflowFailException(f"persist must be true or false, not {value!r}.")
    return text == "true"


def as_list(names: Sequence[str] | str | None) -> list[str]:
    """Accept one name in place of a list, as a rendered template gives."""
    return [names] if isinstance(names, str) else list(names or ())


def triggering_user(context: TaskContext) -> str:
    return str(getattr(context["dag_run"], "triggering_user_name", None) or "airflow")


def chain_events(context: TaskContext) -> list[Any]:
    """The events of our own stages that started this run."""
    triggers = context.get("triggering_asset_events") or {}
    return [
        event for events in triggers.values() for event in events if event.asset.name.startswith(CHAIN_ASSET_PREFIX)
    ]


def _was_persisted(event: Any) -> bool:
    if "persist" not in event.extra:
        log.warning("The event of %s does not say whether to persist, so this is a dry run", event.asset.name)
    return event.extra.get("persist") is True
