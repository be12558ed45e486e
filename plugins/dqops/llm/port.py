"""Ask the model one question, if a person has consented and this run has budget left."""

import json
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from dqops.core.context import Context
from dqops.core.database import Tx, lock, scalar
from dqops.core.language_model import Completion, LanguageModel
from dqops.llm.consent import SQL, Purpose, standing_consent
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

BYTES_PER_TOKEN = 2  # about half of what tokenizers reach on prose, so that the estimate errs high

Answer = TypeVar("Answer", bound=BaseModel)


class NoAnswer(DqopsError):
    """The model was not asked, or gave nothing usable. The caller carries on without it, and says why."""


@dataclass(frozen=True)
class Usage:
    purpose: str
    model: str
    calls: int
    failed: int
    input_tokens: int
    output_tokens: int


def ask(
    ctx: Context, purpose: Purpose, subject: str, prompt: str, answer: type[Answer], *, max_tokens: int = 1000
) -> Answer:
    """One call, never retried. `subject` says in the usage record what it was about; the prompt is not kept."""
    model = _model(ctx)
    schema = answer.model_json_schema()
    estimate = len((prompt + json.dumps(schema)).encode()) // BYTES_PER_TOKEN
    with ctx.warehouse.write() as tx:
        lock(tx, "model")  # parallel tasks of one run share its caps
        consent = _admit(ctx, tx, purpose, model, estimate + max_tokens)
        call = {"consent": consent, "run_id": ctx.run_id, "subject": subject, "input": estimate, "output": max_tokens}
        call_id = scalar(tx, SQL["start_call"], call)

    completion = Completion("", 0, 0)
    try:
        timeout = ctx.settings.model.timeout_seconds
        completion = model.complete(prompt, schema=schema, max_tokens=max_tokens, timeout=timeout)
        parsed = answer.model_validate_json(_without_fence(completion.text))
    except (DqopsError, ValidationError) as error:
        cause = describe(error) if isinstance(error, DqopsError) else message("model.bad_answer")
        _finish(ctx, call_id, completion, str(cause))
        raise NoAnswer(message("model.failed", error=cause)) from None
    _finish(ctx, call_id, completion, None)
    return parsed


def why_unavailable(ctx: Context, purpose: Purpose) -> Message | None:
    """Why `ask` would make no call now. It saves building a prompt."""
    try:
        model = _model(ctx)
        with ctx.warehouse.read() as tx:
            _admit(ctx, tx, purpose, model, 1)
    except NoAnswer as refused:
        return refused.message
    return None


def usage(ctx: Context, days: int = 30) -> list[Usage]:
    with ctx.warehouse.read() as tx:
        return [Usage(*row) for row in tx.execute(SQL["usage"], {"days": days})]


def _model(ctx: Context) -> LanguageModel:
    if not ctx.persist:
        raise NoAnswer(message("model.dry_run"))
    model = ctx.clients.model()
    if model is None:
        raise NoAnswer(message("model.no_connection"))
    return model


def _admit(ctx: Context, tx: Tx, purpose: Purpose, model: LanguageModel, tokens: int) -> int:
    """The id of the consent under which a call of this size may be made."""
    consent = standing_consent(tx, purpose, model.name)
    if consent is None:
        raise NoAnswer(message("model.no_consent", purpose=purpose, model=model.name))
    caps = ctx.settings.model
    [spent] = tx.execute(SQL["spent"], {"run_id": ctx.run_id})
    if spent.calls >= caps.max_calls_per_run:
        raise NoAnswer(message("model.call_cap", limit=caps.max_calls_per_run))
    if spent.tokens + tokens > caps.max_tokens_per_run:
        raise NoAnswer(message("model.token_cap", limit=caps.max_tokens_per_run))
    return int(consent.id)


def _finish(ctx: Context, call_id: int, completion: Completion, error: str | None) -> None:
    outcome = {"id": call_id, "input": completion.input_tokens, "output": completion.output_tokens, "error": error}
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["finish_call"], outcome)


def _without_fence(text: str) -> str:
    """A model that can only be told to write JSON tends to set it in a Markdown block."""
    return text.strip().removeprefix("```json").removeprefix("```").removesuffix("```")
