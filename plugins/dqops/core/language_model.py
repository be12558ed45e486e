"""The interface of an LLM. Jobs call it only through `dqops.llm.port`, which enforces consent and caps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int
    output_tokens: int


class LanguageModel(Protocol):
    name: str

    def complete(self, prompt: str, *, schema: Mapping[str, Any], max_tokens: int, timeout: float) -> Completion:
        """Ask once for JSON of the given schema, or raise a `DqopsError` that holds no secret."""
