"""The patterns and ranges that the standard's `format` names stand for."""

import re

_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_LABEL = "[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?"
_GROUP = "[0-9A-Fa-f]{1,4}"
# `::` stands for at least one of the eight groups.
_SHORTENED = [rf"({_GROUP}(:{_GROUP}){{0,{left - 1}}})?::({_GROUP}:){{0,{6 - left}}}{_GROUP}" for left in range(1, 7)]
_IPV6 = [
    rf"({_GROUP}:){{7}}{_GROUP}",
    rf"({_GROUP}(:{_GROUP}){{0,6}})?::",
    rf"::({_GROUP}:){{6}}{_GROUP}",
    rf"(({_GROUP}:){{6}}|::([Ff]{{4}}:)?){_IPV4}",
    *_SHORTENED,
]

PATTERNS = {
    "email": r"^[^@\s]+@[^@\s.]+(\.[^@\s.]+)+$",
    "uuid": "^" + "-".join(f"[0-9A-Fa-f]{{{width}}}" for width in (8, 4, 4, 4, 12)) + "$",
    "uri": r"^[A-Za-z][A-Za-z0-9+.-]*:\S*$",
    "hostname": rf"^{_LABEL}(\.{_LABEL})*\.?$",
    "ipv4": f"^{_IPV4}$",
    "ipv6": f"^({'|'.join(_IPV6)})$",
    "byte": "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
}


def integer_range(name: str) -> tuple[str, str] | None:
    """Return the bounds of a format such as `i32` or `u8`."""
    match = re.fullmatch(r"([iu])(8|16|32|64|128)", name)
    if not match:
        return None
    size = 1 << int(match[2])
    lowest = -size // 2 if match[1] == "i" else 0
    return str(lowest), str(lowest + size - 1)
