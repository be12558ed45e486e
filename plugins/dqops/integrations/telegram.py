"""Telegram as an alert channel."""

import asyncio
import logging

import telegram
from airflow.providers.telegram.hooks.telegram import TelegramHook
from airflow.sdk import Connection
from telegram.error import ChatMigrated, TelegramError

from dqops.messages.errors import failure

TIMEOUT_SECONDS = 10.0


class TelegramChannel(TelegramHook):
    """Sends each message once. The provider's `send_message` retries on any error, which can deliver duplicates."""

    def __init__(self, connection: Connection) -> None:
        if not connection.password or not connection.host:
            raise failure("alerts.telegram_incomplete", conn_id=connection.conn_id)
        self.base_url = connection.extra_dejson.get("base_url", "https://api.telegram.org").rstrip("/")
        self.timeout = float(connection.extra_dejson.get("timeout", TIMEOUT_SECONDS))
        for name in ("httpx", "httpcore", "telegram"):  # they log request addresses, which hold the token
            logging.getLogger(name).setLevel(logging.WARNING)
        super().__init__(token=connection.password, chat_id=connection.host)

    def get_conn(self) -> telegram.Bot:
        return telegram.Bot(self.token, base_url=f"{self.base_url.removesuffix('/bot')}/bot")

    def send(self, text: str) -> None:
        try:
            asyncio.run(self._send(text))
        except ChatMigrated as error:
            raise failure("alerts.telegram_moved", chat_id=error.new_chat_id) from None
        except TelegramError as error:
            cause = f"{type(error).__name__}: {error.message}".replace(self.token, "***")
            raise failure("alerts.telegram_refused", error=cause) from None

    async def _send(self, text: str) -> None:
        bot = self.get_conn()  # a bot's connections belong to one event loop
        async with bot.request:
            # No parse mode: whatever the findings quote stays text.
            await bot.send_message(str(self.chat_id), text, disable_web_page_preview=True, read_timeout=self.timeout)
