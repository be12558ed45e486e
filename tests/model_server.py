"""A scripted local stand-in for an OpenAI-compatible server, and a plain client of it that needs no Airflow."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from dqops.core.language_model import Completion
from dqops.messages.errors import DqopsError
from json_server import json_server

KEY = "sk-SECRET-key-of-the-test-model"
SLOW = object()


@dataclass
class ModelServer:
    url: str = ""
    answers: list = field(default_factory=list)
    """For the next requests: a dict to send as JSON, raw text, an HTTP status, SLOW, or a function of the prompt."""
    requests: list = field(default_factory=list)
    name: str = "scripted"

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def connection(self):
        """The value for AIRFLOW_CONN_DQOPS_LLM."""
        extra = {"model": "openai-chat:scripted"}
        return json.dumps({"conn_type": "pydanticai", "host": self.url, "password": KEY, "extra": extra})

    def complete(self, prompt, *, schema, max_tokens, timeout):
        """This makes it a `LanguageModel`, for `project.clients.language_model`."""
        request = {"messages": [{"role": "user", "content": prompt}], "max_tokens": max_tokens}
        try:
            body = httpx.post(f"{self.url}/chat/completions", json=request, timeout=timeout).raise_for_status().json()
        except httpx.HTTPError as error:
            raise DqopsError(str(error)) from None
        usage = body["usage"]
        return Completion(body["choices"][0]["message"]["content"], usage["prompt_tokens"], usage["completion_tokens"])

    def answer(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if self.answers else 500
        if callable(answer):
            answer = answer(self.prompts[-1])
        if answer is SLOW:
            time.sleep(1)
            answer = 500
        if isinstance(answer, int):
            return answer, {"error": {"message": f"Scripted failure, for the key {KEY}"}}
        text = answer if isinstance(answer, str) else json.dumps(answer)
        usage = {"prompt_tokens": len(self.prompts[-1]) // 4 + 1, "completion_tokens": len(text) // 4 + 1}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        body = {"id": "1", "object": "chat.completion", "created": 1, "model": self.name, "choices": [choice]}
        return 200, body | {"usage": usage | {"total_tokens": sum(usage.values())}}


@contextmanager
def model_server():
    model = ModelServer()
    with json_server(lambda _, body: model.answer(json.loads(body))) as url:
        model.url = f"{url}/v1"
        yield model
