"""Telegram as an alert channel."""

import asyncio
import logging
import time
from datetime import timedelta

import telegram
from airflow.providers.telegram.hooks.telegram import TelegramHook
from airflow.sdk import Connection
from telegram.error import BadRequest, ChatMigrated, RetryAfter, TelegramError

from dqops.messages.errors import failure, refusal

TIMEOUT_SECONDS = 10.0
MAX_WAIT_SECONDS = 60  # in all, for one run's messages


class TelegramChannel(TelegramHook):
    """Sends each message once. The provider's `send_message` retries on any error, which can deliver duplicates."""

    def __init__(self, connection: Connection) -> None:
        if not connection.password or not connection.host:
            raise failure("alerts.telegram_incomplete", conn_id=connection.conn_id)
        self.base_url = connection.extra_dejson.get("base_url", "https://api.telegram.org").rstrip("/")
        self.timeout = float(connection.extra_dejson.get("timeout", TIMEOUT_SECONDS))
        topic = str(connection.extra_dejson.get("message_thread_id") or "")
        if topic and not topic.isdecimal():
            raise failure("alerts.telegram_topic", conn_id=connection.conn_id)
        self.topic = int(topic) if topic else None
        self.seconds_waited = 0.0
        for name in ("httpx", "httpcore", "telegram"):  # they log request addresses, which hold the token
            logging.getLogger(name).setLevel(logging.WARNING)
        super().__init__(token=connection.password, chat_id=connection.host)

    def get_conn(self) -> telegram.Bot:
        return telegram.Bot(self.token, base_url=f"{self.base_url.removesuffix('/bot')}/bot")

    def send(self, text: str) -> None:
        try:
            asyncio.run(self._send(text))
        except RetryAfter as error:  # Telegram did not take the message, so this repeats nothing
            self._wait(error.retry_after)
            self.send(text)
        except ChatMigrated as error:
            raise failure("alerts.telegram_moved", chat_id=error.new_chat_id) from None
        except TelegramError as error:
            cause = f"{type(error).__name__}: {error.message}".replace(self.token, "***")
            make_error = refusal if isinstance(error, BadRequest) else failure
            raise make_error("alerts.telegram_refused", error=cause) from None
        except (KeyError, TypeError) as error:  # an answer that is not Telegram's, as from a proxy
            raise failure("alerts.telegram_refused", error=type(error).__name__) from None

    def _wait(self, asked: int | timedelta) -> None:
        """Wait as long as Telegram asks. If that is too long, raise: the outbox keeps the alerts until then."""
        seconds = max(1, asked.total_seconds() if isinstance(asked, timedelta) else asked)
        if self.seconds_waited + seconds > MAX_WAIT_SECONDS:
            raise failure("alerts.telegram_busy", retry_after=round(seconds)) from None
        self.seconds_waited += seconds
        time.sleep(seconds)

    async def _send(self, text: str) -> None:
        bot = self.get_conn()  # a bot's connections belong to one event loop
        async with bot.request:
            # No parse mode: whatever the findings quote stays text.
            await bot.send_message(
                str(self.chat_id),
                text,
                message_thread_id=self.topic,
                disable_web_page_preview=True,
                read_timeout=self.timeout,
            )
