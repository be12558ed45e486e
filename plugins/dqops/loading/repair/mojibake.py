"""Undo mojibake: text that was decoded with the wrong encoding."""

import re
from contextlib import suppress

# Windows-1252 leaves five bytes undefined, which decoders pass through as Latin-1 does.
_BYTES = {ord(bytes([code]).decode("cp1252", "ignore") or chr(code)): code for code in range(0x80, 0xA0)}
_STILL_GARBLED = re.compile("\ufffd|Ã(?![A-Z])|Â(?![A-Z])|â€")


def ungarble(text: str) -> str | None:
    """Recover UTF-8 text that was read as Windows-1252 or Latin-1. Return None if characters were lost for good."""
    # The second byte of `à` is a no-break space, which loading turns into a plain one.
    for candidate in (text, text.replace("Ã ", "Ã\xa0").replace("Â ", "Â\xa0")):
        with suppress(UnicodeError):
            return candidate.translate(_BYTES).encode("latin-1").decode("utf-8-sig")
    return None if _STILL_GARBLED.search(text) else text
