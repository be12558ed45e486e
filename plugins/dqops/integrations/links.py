"""Addresses of the board's pages, and the link to one from a task's page in Airflow."""

from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

from airflow.sdk import BaseOperator, BaseOperatorLink, conf

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey

# The page for a task, by its stage or else by its operator's module. Any other task links to the overview.
PAGES = {
    "ingest": "ledger?job=ingest",
    "intake": "ledger?job=ingest",
    "drift": "drift",
    "lane_routing": "drift",
    "repair": "repairs",
    "rescue": "repairs",
    "retry": "marts",
    "marts": "marts",
    "mart_audit": "findings?mode=mart_audit",
    "canary": "findings?mode=canary",
    "expectations": "findings?mode=expectations",
    "alerts": "findings",
    "contracts": "contracts",
    "suggest": "suggestions",
    "submissions": "submissions",
}


def base_url() -> str:
    return (conf.get("api", "base_url", fallback="") or "").rstrip("/")


def board_path(page: str = "") -> str:
    """Where a page is served, without Airflow's navigation around it."""
    return f"{urlsplit(base_url()).path}/dqops/{page}"


def board_url(page: str = "") -> str:
    """A link that leads any reader to a page: through the login, and within Airflow's navigation if they may see it."""
    return f"{base_url()}/dqops/open/{page}"


class BoardLink(BaseOperatorLink):
    @property
    def name(self) -> str:
        return "Data quality"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        if migration := getattr(operator, "migration", None):
            return board_url(f"ledger?{urlencode({'job': f'migration:{migration}'})}")
        topics = [getattr(operator, "stage", ""), *(each.__module__.split(".")[-1] for each in type(operator).__mro__)]
        return board_url(next((PAGES[topic] for topic in topics if topic in PAGES), ""))
