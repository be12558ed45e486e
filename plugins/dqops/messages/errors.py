"""The errors that dqops raises. Make them with `failure` and `refusal`, so that they have a text in each language."""

from dqops.messages import Message, message

MAX_DESCRIPTION = 500  # characters: it is stored, and shown in alerts


class DqopsError(Exception):
    """dqops could not do the work: exit code 2. Its `Message` names the cause and, if there is one, the fix."""

    @property
    def message(self) -> Message:
        match self.args:
            case [Message() as reason]:
                return reason
        return message("core.plain", text=str(self))


class Refusal(DqopsError):
    """The input failed a check: exit code 1. It is not retried, because the same input would fail again."""


class Cause(str):
    """The text of an error. It may quote the data, however much it looks like a name."""

    __slots__ = ()


def failure(code: str, /, **params: object) -> DqopsError:
    return DqopsError(message(code, **params))


def refusal(code: str, /, **params: object) -> Refusal:
    return Refusal(message(code, **params))


def describe(error: BaseException) -> str:
    """Describe an error in one line, without the statement and the row values that PostgreSQL appends."""
    lines = str(error).strip().splitlines()
    return Cause(lines[0][:MAX_DESCRIPTION] if lines else type(error).__name__)
