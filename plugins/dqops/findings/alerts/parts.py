"""Pack blocks of text into messages that fit a channel, and take apart a message that the channel refused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dqops.findings.triage import OpenFinding

SHORT = 400  # a message this short was not refused for its length


@dataclass(frozen=True)
class Block:
    """A paragraph, with the findings that it reports and those that it only names or counts.

    `stand_in` quotes no data, and is sent if the channel refuses the text.
    """

    text: str
    stand_in: str | None = None
    reported: Sequence[OpenFinding] = ()
    withheld: Sequence[OpenFinding] = ()


@dataclass(frozen=True)
class MessagePart:
    """One message."""

    blocks: Sequence[Block]

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.blocks)

    @property
    def reported(self) -> list[OpenFinding]:
        return [finding for block in self.blocks for finding in block.reported]

    @property
    def withheld(self) -> list[OpenFinding]:
        return [finding for block in self.blocks for finding in block.withheld]

    def break_up(self) -> list["MessagePart"]:
        """Return what to send instead of this message: its halves, else its stand-in, else nothing."""
        if middle := len(self.blocks) // 2:
            return [MessagePart(self.blocks[:middle]), MessagePart(self.blocks[middle:])]
        [block] = self.blocks
        if (length := _length(block.text)) > SHORT:
            return [MessagePart([piece]) for piece in _cut(block, length // 2 + 1)]
        return [MessagePart([replace(block, text=block.stand_in, stand_in=None)])] if block.stand_in else []


def pack(blocks: Sequence[Block], max_length: int) -> list[MessagePart]:
    messages: list[list[Block]] = []
    room = 0
    for piece in (piece for block in blocks for piece in _cut(block, max_length)):
        if _length(piece.text) > room:
            messages.append([])
            room = max_length
        messages[-1].append(piece)
        room -= _length(f"{piece.text}\n\n")
    return [MessagePart(each) for each in messages]


def _cut(block: Block, max_length: int) -> list[Block]:
    """Cut a block into pieces that fit. Its findings count as sent with the last."""
    *first, last = _split_text(block.text, max_length)
    return [*(Block(text, block.stand_in) for text in first), replace(block, text=last)]


def _split_text(text: str, max_length: int) -> Iterator[str]:
    while text:
        piece = text[:max_length].encode("utf-16-le")[: 2 * max_length].decode("utf-16-le", "ignore")  # whole pairs
        text = text[len(piece) :]
        if piece.strip():  # Telegram refuses a blank message
            yield piece


def _length(text: str) -> int:
    """The length in UTF-16, as Telegram counts it. It is never less than the number of characters."""
    return len(text.encode("utf-16-le")) // 2
