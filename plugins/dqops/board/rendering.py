"""Render the board's templates, and build the addresses that they link to."""

from hashlib import sha256
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode, urlsplit

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dqops.board.formatting import WORDS, Wording
from dqops.core.resources import Kind, kind_of, name_of
from dqops.integrations.links import base_url, board_path
from dqops.messages import Language

HERE = Path(__file__).parent
STATIC = {name: (HERE / "static" / name).read_bytes() for name in ("board.css", "board.js")}
STATIC_VERSION = sha256(b"".join(STATIC.values())).hexdigest()[:12]
LANGUAGE_COOKIE = "dqops_language"

TEMPLATES = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def url(path: str = "", /, **query: object) -> str:
    """The address of a board page. Names go in the query, because Airflow's router would decode them in a path."""
    given = {name: value for name, value in query.items() if value}
    return board_path(f"{path}?{urlencode(given)}" if given else path)


def page_of(request: Request) -> str:
    """The path within the board. A proxy may or may not have cut Airflow's base path off."""
    return request.url.path.rpartition("/dqops/")[2]


def airflow_url(*segments: str) -> str:
    return "/".join([urlsplit(base_url()).path, *(quote(segment, safe="") for segment in segments)])


def resource_url(resource_id: str) -> str | None:
    """The page about a resource, if it has one."""
    match kind_of(resource_id):
        case "mart":
            return url("marts/view", id=resource_id)
        case "contract":
            return url("contracts/view", id=kind_of(name_of(resource_id)))  # without the object's name
        case "stage":
            return url("night")
        case "signature":
            return url("drift")
        case "portal" | "source" | "file" | "alerts" | "exposure":
            return None
        case kind if kind != "watch" and kind in get_args(Kind):
            return url("findings", resource=resource_id, state="all")
    return url("tables/view", id=resource_id)


def language_of(request: Request, default: Language) -> Language:
    """The reader's language, from a cookie that the page's script keeps equal to the language chosen in Airflow."""
    languages: dict[str, Language] = {"en": "en", "es": "es"}
    return languages.get(request.cookies.get(LANGUAGE_COOKIE, ""), default)


def render(template: str, wording: Wording, status: int = 200, /, **values: Any) -> HTMLResponse:
    shared = {
        "language": wording.language,
        "t": wording.text,
        "words": WORDS,
        **{name: getattr(wording, name) for name in ("label", "message_html", "remedy", "number", "day", "when")},
        **{address.__name__: address for address in (url, airflow_url, resource_url)},
        "static_version": STATIC_VERSION,
    }
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(shared | values), status)
