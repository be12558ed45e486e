"""A local stand-in for Telegram's Bot API."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from json_server import json_server

TOKEN = "123456:SECRET-token-of-the-test-bot"
FAULTS = {
    "flood": (429, {"description": "Too Many Requests: retry after 3600", "parameters": {"retry_after": 3600}}),
    "hurried": (429, {"description": "Too Many Requests: retry after 1", "parameters": {"retry_after": 1}}),
    "down": (500, {"description": "Internal Server Error"}),
    "moved": (
        400,
        {"description": "Bad Request: group chat was upgraded", "parameters": {"migrate_to_chat_id": -1009}},
    ),
    "revoked": (401, {"description": "Unauthorized"}),
}


@dataclass
class BotApi:
    url: str = ""
    messages: list = field(default_factory=list)
    topics: list = field(default_factory=list)
    refused_text: str | None = None
    requests: int = 0
    faults: list = field(default_factory=list)
    """What to do with the next requests: a key of FAULTS, "slow", or None to accept one."""

    def connection(self, **extra):
        fields = {"conn_type": "telegram", "password": TOKEN, "host": "-100"}
        return json.dumps(fields | {"extra": {"base_url": self.url, **extra}})

    def answer(self, path, form):
        self.requests += 1
        fault = self.faults.pop(0) if self.faults else None
        if fault == "slow":
            time.sleep(1)
            return FAULTS["down"]
        if fault:
            return FAULTS[fault]
        if path != f"/bot{TOKEN}/sendMessage":
            return 404, {"description": "Not Found"}
        if "parse_mode" in form or not 0 < len(form["text"].strip().encode("utf-16-le")) // 2 <= 4096:
            return 400, {"description": "Bad Request: not a valid plain message"}
        if self.refused_text and self.refused_text in form["text"]:
            return 400, {"description": "Bad Request: not this text"}
        self.topics.append(form.get("message_thread_id"))
        self.messages.append(form["text"])
        return 200, {"result": {"message_id": self.requests, "date": 0, "chat": {"id": -100, "type": "group"}}}


@contextmanager
def bot_api():
    api = BotApi()

    def answer(path, body):
        status, document = api.answer(path, dict(parse_qsl(body)))
        return status, {"ok": status == 200, "error_code": status, **document}

    with json_server(answer) as api.url:
        yield api
