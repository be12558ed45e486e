"""Call an LLM through Airflow's common-ai provider."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from airflow.sdk import Connection

from dqops.core.language_model import Completion
from dqops.messages.errors import describe, failure

if TYPE_CHECKING:
    from pydantic_ai.models import Model


class ProviderLLM:
    """The LLM of an Airflow connection. The provider takes seconds to import, so it is imported on the first call."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        extra = connection.extra_dejson
        if not extra.get("model"):
            raise failure("setup.llm_without_model", conn_id=connection.conn_id)
        # Consent is given to this name, so it also says where the model is.
        place = urlsplit(extra.get("base_url") or connection.host or "").netloc.rpartition("@")[2]
        self.name = f"{extra['model']} at {place}" if place else str(extra["model"])

    def complete(self, prompt: str, *, schema: Mapping[str, Any], max_tokens: int, timeout: float) -> Completion:
        try:
            return asyncio.run(_request(self._connect(), prompt, schema, max_tokens, timeout))
        except ImportError as error:
            raise failure("setup.llm_not_installed", error=describe(error)) from None
        except Exception as error:  # each vendor's client has its own exceptions
            raise failure("core.plain", text=self._mask_secrets(f"{type(error).__name__}: {describe(error)}")) from None

    def _connect(self) -> "Model":
        from airflow.providers.common.ai.hooks.pydantic_ai import PydanticAIHook

        # No fallback: it would send the prompt to a model that nobody consented to.
        model: Model = PydanticAIHook.get_hook(self.connection.conn_id, {"fallback_conn_ids": []}).get_conn()
        client = getattr(model, "client", None)
        if client is not None and hasattr(client, "max_retries"):
            client.max_retries = 0  # a hidden retry would be a call that the cap did not count
        return model

    def _mask_secrets(self, text: str) -> str:
        extra = self.connection.extra_dejson
        keys = [value for name, value in extra.items() if any(word in name for word in ("key", "secret", "token"))]
        for secret in filter(None, [self.connection.password, *keys]):
            text = text.replace(str(secret), "***")
        return text


async def _request(model: "Model", prompt: str, schema: Mapping[str, Any], limit: int, timeout: float) -> Completion:
    from pydantic_ai.direct import model_request
    from pydantic_ai.messages import ModelRequest
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition

    parameters = ModelRequestParameters(
        output_mode="native" if model.profile.get("supports_json_schema_output") else "prompted",
        output_object=OutputObjectDefinition(dict(schema), name="answer"),
    )
    async with model, asyncio.timeout(timeout):
        response = await model_request(
            model,
            [ModelRequest.user_text_prompt(prompt)],
            model_settings={"max_tokens": limit, "timeout": timeout},
            model_request_parameters=parameters,
        )
    return Completion(response.text or "", response.usage.input_tokens, response.usage.output_tokens)
