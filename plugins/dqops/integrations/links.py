"""The addresses of the board's pages."""

from urllib.parse import urlsplit

from airflow.sdk import conf


def base_url() -> str:
    return (conf.get("api", "base_url", fallback="") or "").rstrip("/")


def board_path(page: str = "") -> str:
    """Where a page is served, without Airflow's navigation around it."""
    return f"{urlsplit(base_url()).path}/dqops/{page}"


def board_url(page: str = "") -> str:
    """The address to give a reader. It goes through the login, and adds Airflow's navigation if they may see it."""
    return f"{base_url()}/dqops/open/{page}"
