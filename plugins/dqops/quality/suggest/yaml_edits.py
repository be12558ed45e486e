"""Add to a YAML text without touching what is there, so that comments, quotes and layout stay as they were typed."""

import math
import re
from collections.abc import Iterable
from typing import Any

import yaml

from dqops.settings.yaml_file import Place


def dump_yaml(value: Any, *, flow: bool = False) -> str:
    options: dict[str, Any] = {"default_flow_style": flow, "width": math.inf, "allow_unicode": True}
    return str(yaml.dump(value, Dumper=_Dumper, sort_keys=False, **options))


def append_item(text: str, place: Place, key: str, item: Any) -> str:
    """Add `item` to the list `key` of the mapping at `place`, and return the new text. A missing list is started."""
    mapping: Any = yaml.compose(text, yaml.CSafeLoader)
    for step in place:
        mapping = mapping.value[step] if isinstance(step, int) else _find_value(mapping, step)
    items = _find_value(mapping, key)
    node: Any = mapping if items is None else items
    addition = {key: [item]} if items is None else [item]
    line_starts = [0, *(line_end.end() for line_end in re.finditer(r"\r\n|[\r\n\x85\u2028\u2029]", text)), len(text)]
    if node.flow_style:
        after = _last_child(node).end_mark if node.value else node.start_mark
        at: int = line_starts[after.line] + after.column + (0 if node.value else 1)  # 1 steps over the bracket
        return text[:at] + (", " if node.value else "") + dump_yaml(addition, flow=True).strip()[1:-1] + text[at:]
    end = _last_leaf(node).end_mark
    at = line_starts[end.line + (end.column > 0)]  # a block of text ends with its line break
    indent = (node.value[0][0] if items is None else node).start_mark.column
    newline = "\r\n" if "\r\n" in text else "\n"
    block = "".join(" " * indent + line + newline for line in dump_yaml(addition).split("\n")[:-1])
    return text[:at] + ("" if text[:at].endswith(("\n", "\r")) else newline) + block + text[at:]


def _find_value(mapping: Any, key: str) -> Any:
    return next((value for name, value in mapping.value if name.value == key), None)


def _last_child(node: Any) -> Any:
    return node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]


def _last_leaf(node: Any) -> Any:
    """Find the node that a block ends with. The block's own end lies past the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = _last_child(node)
    return node


class _Dumper(yaml.SafeDumper):
    """Indents lists under their key, keeps a list of plain values on one line, and writes no anchors."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_list(self, data: Iterable[Any]) -> yaml.SequenceNode:
        is_plain = not any(isinstance(each, dict | list) for each in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_plain or None)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Quote text that YAML 1.2 would read as a number, such as `1e3`, and text with line breaks."""
        style = '"' if not data.isprintable() else "'" if re.fullmatch(r"[-+.0-9][0-9a-fA-Fxo.+-]*", data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(list, _Dumper.represent_list)
_Dumper.add_representer(str, _Dumper.represent_str)
