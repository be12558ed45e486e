"""Find the template slots that a column is most like."""

import importlib.util
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from dqops.core.context import Context
from dqops.core.database import lock
from dqops.core.name_matching import words
from dqops.messages.errors import describe, refusal
from dqops.quality.suggest.survey import SurveyedColumn
from dqops.quality.suggest.templates import BASES, SQL, Template
from dqops.settings.suggest import DEFAULT_EMBEDDING_MODEL

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vector = Sequence[float]


@dataclass(frozen=True)
class SlotMatch:
    template: str
    slot: str
    column: str
    score: float


class RuleRetriever(Protocol):
    def retrieve(self, columns: Sequence[SurveyedColumn], limit: int) -> list[SlotMatch]:
        """Return up to `limit` slots for each column, the most alike first. A score of 1 is the same meaning."""


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return vectors of length 1, or raise a `Refusal` that says why there are none."""


@dataclass(frozen=True)
class FastEmbedder:
    """Embeds on this machine with fastembed, which downloads the embedding model on first use."""

    name: str

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        try:
            vectors = [vector.tolist() for vector in _load_embedding_model(self.name).embed(texts)]
        except Exception as error:  # fastembed, the hub and onnxruntime each have their own
            raise refusal("suggest.no_embeddings", model=self.name, reason=describe(error)) from None
        return [_normalize(vector) for vector in vectors]


@dataclass(frozen=True)
class CosineRetriever:
    """Scores a slot by the cosine of its nearest name. One vector for all its names would blur them."""

    ctx: Context
    embedder: Embedder
    templates: Mapping[str, Template]

    @cached_property
    def vectors(self) -> dict[str, Vector]:
        return {text: tuple(vector) for text, vector in refresh(self.ctx, self.embedder, self.templates).items()}

    def retrieve(self, columns: Sequence[SurveyedColumn], limit: int) -> list[SlotMatch]:
        slots = [(each.id, name, slot) for each in self.templates.values() for name, slot in each.slots.items()]
        texts = list({text for column in columns for text in _texts_to_embed(column)})
        embedded = dict(zip(texts, map(tuple, self.embedder.embed(texts)), strict=True))
        matches = []
        for column in columns:
            own = [embedded[text] for text in _texts_to_embed(column)]
            scored = [
                SlotMatch(template, name, column.name, _best_cosine(own, [self.vectors[text] for text in slot.names]))
                for template, name, slot in slots
                if column.base in BASES[slot.type]
            ]
            matches += sorted(scored, key=lambda match: -match.score)[:limit]
        return matches


def embedder(ctx: Context) -> Embedder | None:
    """Return the project's embedder. There is none in a dry run, which may not download or store anything."""
    name = ctx.settings.suggest.embedding_model
    return FastEmbedder(name) if name and ctx.persist and importlib.util.find_spec("fastembed") else None


def refresh(ctx: Context, embedder: Embedder, templates: Mapping[str, Template]) -> dict[str, Vector]:
    """Return the vector of each slot name, after embedding and storing those that this embedder has not seen."""
    texts = {text for template in templates.values() for slot in template.slots.values() for text in slot.names}
    with ctx.warehouse.read() as tx:
        vectors: dict[str, Vector] = dict(tx.execute(SQL["vectors"], {"model": embedder.name}, binary=True).fetchall())
    missing = sorted(texts - vectors.keys())
    if missing:
        vectors.update(zip(missing, embedder.embed(missing), strict=True))
    if missing or vectors.keys() - texts:
        with ctx.warehouse.write() as tx:
            lock(tx, "template_vectors")
            tx.execute(SQL["forget_vectors"], {"model": embedder.name, "texts": list(texts)})
            tx.cursor().executemany(SQL["store_vector"], [(text, embedder.name, vectors[text]) for text in missing])
    return vectors


def _normalize(vector: Vector) -> list[float]:
    length = math.hypot(*vector) or 1
    return [part / length for part in vector]


def _texts_to_embed(column: SurveyedColumn) -> list[str]:
    """Return the column's name and what its values look like, apart: joined, each would weaken the other."""
    marks = {"@": "email address", "://": "website", "+9": "phone", "9-9-9": "date"}
    forms = column.shapes[:2] if column.is_text else []
    shown = [meaning for mark, meaning in marks.items() if any(mark in form for form in forms)]
    return [" ".join(words(column.name)), *shown[:1]]


def _best_cosine(ours: Sequence[Vector], theirs: Sequence[Vector]) -> float:
    """Compute the best cosine of unit vectors from their distance, because `math.dist` is quick on tuples."""
    return 1 - min(math.dist(first, second) for first in ours for second in theirs) ** 2 / 2


@cache
def _load_embedding_model(name: str) -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name == DEFAULT_EMBEDDING_MODEL and all(name != each["model"] for each in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    # fastembed's own default is the shared temporary folder.
    folder = os.environ.get("FASTEMBED_CACHE_PATH") or Path.home() / ".cache" / "dqops" / "models"
    return TextEmbedding(name, cache_dir=str(folder))
