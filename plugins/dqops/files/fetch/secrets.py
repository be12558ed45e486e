"""Write an address without its secrets, for messages, findings and logs."""

import re
from urllib.parse import urlsplit

HIDDEN = "***"
_LONG_WORD = re.compile(r"[A-Za-z0-9_-]{20,}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)  # portals name their files so
_CHANGE_OF_KIND = re.compile(r"(?<=[a-z])[A-Z]|(?<=[A-Za-z])[0-9]|(?<=[0-9])[A-Za-z]")
_CHARACTERS_PER_CHANGE = 5  # random text changes between capitals, small letters and digits about twice as often
# What follows a word such as `token`, unless it is the file's name; and JSON web tokens.
_ANNOUNCED = re.compile(
    r"(?i:\b((?:(?:api|access|auth)[_-]?)?(?:token|key)|secret|password|j?sessionid))(?:(=)[^/;]+|(/)[^/]+(?=/))"
    r"|\beyJ[\w-]+\.[\w-]+\.[\w-]+"
)


def hide_secrets(location: str) -> str:
    """The location without its login, its query string, and the parts of its path that look like a token."""
    if "://" not in location or location.startswith("s3://"):
        return location
    try:
        parts = urlsplit(location)
        _ = parts.port  # it is no number when a / or # in the password has put the login where the host belongs
    except ValueError:
        return "(an address that is not valid)"
    path = _ANNOUNCED.sub(rf"\1\2\3{HIDDEN}", parts.path)
    path = _LONG_WORD.sub(lambda word: HIDDEN if _looks_random(word[0]) else word[0], path)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


def _looks_random(word: str) -> bool:
    changes = len(_CHANGE_OF_KIND.findall(_UUID.sub("", word)))
    return changes * _CHARACTERS_PER_CHANGE > len(word) or bool(re.search(r"[0-9a-fA-F]{32}", word))
