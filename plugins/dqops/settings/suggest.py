"""Settings of suggestions."""

from dqops.settings.yaml_file import Strict

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"


class Suggest(Strict):
    embedding_model: str | None = DEFAULT_EMBEDDING_MODEL
    """A model that fastembed knows. It is used only when the `embeddings` extra is installed."""
