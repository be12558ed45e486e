"""Where a version came from: which bytes, read by which code, under which settings."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from dqops.loading.registry.fingerprint import DIGITS

# A constant that someone typed says nothing of the code that ran. Neither does a date.
_PLACEHOLDER = re.compile(r"|legacy(:.*)?|unknown|none|null|n/?a|-|default|latest|\d{4}-\d\d-\d\d", re.IGNORECASE)


@dataclass(frozen=True)
class Provenance:
    """The fields are columns of `raw_table_versions`. What nobody gave is None."""

    parser_version: str | None = None
    normalization_version: str | None = None
    parse_settings: Mapping[str, Any] | None = None
    source_file_hash: str | None = None
    libraries: Mapping[str, str] | None = None

    @classmethod
    def of_version(cls, version: object) -> Self:
        return cls(**{field.name: getattr(version, field.name) for field in fields(cls)})

    @property
    def code(self) -> dict[str, Any]:
        """The fields that describe the code."""
        return {name: getattr(self, name) for name in ("parser_version", "normalization_version", "libraries")}

    @property
    def recipe(self) -> str:
        """A digest of our side: everything but the bytes."""
        ours = vars(self) | {"source_file_hash": None}
        return hashlib.sha256(json.dumps(ours, sort_keys=True).encode()).hexdigest()[:DIGITS]


def changed_code(before: Provenance, after: Provenance) -> dict[str, tuple[str, str]]:
    """Return the old and new value of each fingerprint and library that both sides know, and that differs."""
    old, new = _code_versions(before), _code_versions(after)
    return {name: (old[name], new[name]) for name in old if name in new and old[name] != new[name]}


def is_given(value: str | None) -> bool:
    """Whether a fingerprint or a hash is a real one, and not a placeholder."""
    return value is not None and not _PLACEHOLDER.fullmatch(value.strip())


def _code_versions(provenance: Provenance) -> dict[str, str]:
    versions = {
        "parser_version": provenance.parser_version,
        "normalization_version": provenance.normalization_version,
        **(provenance.libraries or {}),
    }
    return {name: value for name, value in versions.items() if value and is_given(value)}
