"""Keep values from the data out of a task's log, which every viewer of its DAG can read."""

import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import PurePath
from typing import Any

import psycopg
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from dqops.findings import Unevaluated
from dqops.findings.redaction import WITHHELD, Redacted, describe_without_values, without_values
from dqops.messages import Message
from dqops.messages.errors import Cause, DqopsError, Refusal, failure
from dqops.sql.names import Relation

_ID = re.compile(r"[\w.:/-]+")  # an id or a name has no spaces or quotes, unlike a cause that may quote a cell


@contextmanager
def hiding_values() -> Iterator[None]:
    """Hide the values in whatever dqops logs or raises. Counts, ids and the lines of a traceback remain."""
    make_record = logging.getLogRecordFactory()

    def make_clean_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if (record.name or "").partition(".")[0] == "dqops":
            _clean_record(record)
        return record

    logging.setLogRecordFactory(make_clean_record)
    try:
        yield
    except AirflowException:  # raised on purpose, such as to skip the task
        raise
    except Refusal as refused:  # a retry would meet the same input
        raise AirflowFailException(describe_without_values(refused)) from None
    except Exception as error:
        text = describe_without_values(error)
        kind = type(error) if isinstance(error, psycopg.Error) else DqopsError
        clean = failure("core.task_crashed", error=text) if text == type(error).__name__ else kind(text)
        raise clean.with_traceback(error.__traceback__) from None
    finally:
        logging.setLogRecordFactory(make_record)


def _clean_record(record: logging.LogRecord) -> None:
    arguments = record.args if isinstance(record.args, tuple) else (record.args,) if record.args else ()
    template = record.msg if isinstance(record.msg, str) else str(_clean_argument(record.msg))
    record.msg, record.args = template % tuple(map(_clean_argument, arguments)) if arguments else template, ()
    if record.exc_info and (error := record.exc_info[1]):
        record.msg += f"\n{''.join(traceback.format_tb(error.__traceback__))}{describe_without_values(error)}"
    record.exc_info = None


def _clean_argument(value: object) -> object:
    match value:
        case int() | float() | date() | timedelta() | PurePath() | Relation() | Redacted() | None:
            return value
        case Message():
            return without_values(value)
        case BaseException():
            return describe_without_values(value)
        case Unevaluated():
            return Unevaluated(
                value.resource_id, value.reason if isinstance(value.reason, Message) else WITHHELD, value.check
            )
        case str() if not isinstance(value, Cause) and _ID.fullmatch(value):
            return value
    return WITHHELD
