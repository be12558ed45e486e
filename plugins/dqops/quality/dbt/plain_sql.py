"""Compile a model whose only Jinja is `config`, `ref` and `source`, for when dbt's last command did not."""

import re

from dqops.quality.dbt.manifest import Manifest, Node

CONFIG = re.compile(r"\{\{-?\s*config\((?:(?!\}\}).)*\)\s*-?\}\}", re.DOTALL)
REFERENCE = re.compile(r"""\{\{\s*(ref|source)\(\s*['"](\w+)['"]\s*(?:,\s*['"](\w+)['"]\s*)?\)\s*\}\}""")
JINJA = re.compile(r"\{[{%#]")


def compile_plain(manifest: Manifest, model: Node) -> str | None:
    """Return the model's SQL, or None if it takes dbt to tell."""
    parents = [manifest.nodes[each] for each in model.parents if each in manifest.nodes]
    relations = {(each.kind == "source", each.name): each.relation for each in parents}

    def resolve(call: re.Match[str]) -> str:
        relation = relations.get((call[1] == "source", ".".join(filter(None, call.groups()[1:]))))
        return relation.sql if relation else call[0]

    sql = REFERENCE.sub(resolve, CONFIG.sub("", model.raw_code))
    return sql if model.file.endswith(".sql") and not JINJA.search(sql) else None
