"""Ask the LLM one question, if a person has consented and this run has budget left."""

import json
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, lock, scalar
from dqops.core.language_model import Completion, LanguageModel
from dqops.llm.consent import SQL, Purpose, find_consent
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

BYTES_PER_TOKEN = 2  # about half of what tokenizers reach on prose, so that the estimate errs high

Answer = TypeVar("Answer", bound=BaseModel)


class NoAnswer(DqopsError):
    """The LLM was not asked, or gave nothing usable. The caller carries on without it, and says why."""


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
    """Make one call, with no retry, and parse its answer. The usage record keeps `subject`, but not the prompt."""
    llm = _get_llm(ctx)
    schema = answer.model_json_schema()
    estimate = len((prompt + json.dumps(schema)).encode()) // BYTES_PER_TOKEN
    with ctx.warehouse.write() as tx:
        lock(tx, "model")  # parallel tasks of one run share its caps
        consent = _authorize_call(ctx, tx, purpose, llm, estimate + max_tokens)
        call = {"consent": consent, "run_id": ctx.run_id, "subject": subject, "input": estimate, "output": max_tokens}
        call_id = scalar(tx, SQL["start_call"], call)

    completion = Completion("", 0, 0)
    try:
        timeout = ctx.settings.model.timeout_seconds
        completion = llm.complete(prompt, schema=schema, max_tokens=max_tokens, timeout=timeout)
        # An LLM that can only be told to write JSON tends to wrap it in a Markdown block.
        text = completion.text.strip().removeprefix("```json").removeprefix("```").removesuffix("```")
        parsed = answer.model_validate_json(text)
    except (DqopsError, ValidationError) as error:
        cause = describe(error) if isinstance(error, DqopsError) else message("model.bad_answer")
        _finish_call(ctx, call_id, completion, str(cause))
        raise NoAnswer(message("model.failed", error=cause)) from None
    _finish_call(ctx, call_id, completion, None)
    return parsed


def why_unavailable(ctx: Context, purpose: Purpose) -> Message | None:
    """Return the reason why `ask` would make no call now, if there is one, so that no prompt is built in vain."""
    try:
        llm = _get_llm(ctx)
        with ctx.warehouse.read() as tx:
            _authorize_call(ctx, tx, purpose, llm, 1)
    except NoAnswer as refused:
        return refused.message
    return None


def list_usage(ctx: Context, days: int = 30) -> list[Usage]:
    with ctx.warehouse.read() as tx:
        return fetch(tx, Usage, SQL["usage"], {"days": days})


def _get_llm(ctx: Context) -> LanguageModel:
    if not ctx.persist:
        raise NoAnswer(message("model.dry_run"))
    llm = ctx.clients.model()
    if llm is None:
        raise NoAnswer(message("model.no_connection"))
    return llm


def _authorize_call(ctx: Context, tx: Tx, purpose: Purpose, llm: LanguageModel, tokens: int) -> int:
    """Check that a call of this size has consent and is within the run's caps. Return the consent's id."""
    consent = find_consent(tx, purpose, llm.name)
    if consent is None:
        raise NoAnswer(message("model.no_consent", purpose=purpose, model=llm.name))
    caps = ctx.settings.model
    [spent] = tx.execute(SQL["spent"], {"run_id": ctx.run_id})
    if spent.calls >= caps.max_calls_per_run:
        raise NoAnswer(message("model.call_cap", limit=caps.max_calls_per_run))
    if spent.tokens + tokens > caps.max_tokens_per_run:
        raise NoAnswer(message("model.token_cap", limit=caps.max_tokens_per_run))
    return consent.id


def _finish_call(ctx: Context, call_id: int, completion: Completion, error: str | None) -> None:
    outcome = {"id": call_id, "input": completion.input_tokens, "output": completion.output_tokens, "error": error}
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["finish_call"], outcome)
