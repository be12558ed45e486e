"""The two ways in which dqops says no."""

from dqops.messages import Message, message


class DqopsError(Exception):
    """dqops could not do the work. The text names the cause and, where there is one, the fix.

    Given a `Message`, it can be shown in the reader's language.
    """

    @property
    def message(self) -> Message:
        match self.args:
            case [Message() as reason]:
                return reason
        return message("core.plain", text=str(self))


class Refusal(DqopsError):
    """The input failed a gate. Trying again with the same input cannot help."""


def failure(code: str, /, **params: object) -> DqopsError:
    return DqopsError(message(code, **params))


def refusal(code: str, /, **params: object) -> Refusal:
    return Refusal(message(code, **params))


def describe(error: BaseException) -> str:
    """One line on what went wrong, without the statement and the row values that PostgreSQL appends."""
    lines = str(error).strip().splitlines()
    return lines[0][:500] if lines else type(error).__name__
