"""The "Data quality" link on a task's page in Airflow, which opens the board's page about that task."""

from typing import TYPE_CHECKING
from urllib.parse import urlencode

from airflow.sdk import BaseOperator, BaseOperatorLink

from dqops.integrations.links import board_url

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey

# The page for a task, by its stage or else by its operator's module. Any other task links to the inbox.
PAGES = {
    "ingest": "ledger?job=ingest",
    "intake": "ledger?job=ingest",
    "drift": "drift",
    "lane_routing": "drift",
    "repair": "repairs",
    "rescue": "repairs",
    "retry": "marts",
    "marts": "marts",
    "holds": "holds",
    "mart_audit": "findings?mode=mart_audit",
    "canary": "findings?mode=canary",
    "expectations": "findings?mode=expectations",
    "alerts": "findings",
    "contracts": "contracts",
    "suggest": "suggestions",
    "submissions": "submissions",
}


class BoardLink(BaseOperatorLink):
    @property
    def name(self) -> str:
        return "Data quality"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        if migration := getattr(operator, "migration", None):
            return board_url(f"ledger?{urlencode({'job': f'migration:{migration}'})}")
        topics = [getattr(operator, "stage", ""), *(cls.__module__.split(".")[-1] for cls in type(operator).__mro__)]
        return board_url(next((PAGES[topic] for topic in topics if topic in PAGES), ""))
