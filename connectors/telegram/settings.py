"""Telegram's own keys in a bot's section of bot.yaml."""

import re

from pydantic import BaseModel, ConfigDict, SecretStr, field_validator

from connectors.network import is_base_url


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    bot_token: SecretStr
    api_url: str = "https://api.telegram.org"
    rich_messages: bool = True

    @field_validator("bot_token")
    @classmethod
    def _fits_in_a_url(cls, token: SecretStr) -> SecretStr:
        value = token.get_secret_value().strip()
        if not re.fullmatch(r"\d+:[\w-]+", value, re.ASCII):
            raise ValueError("a token is digits, a colon and a key; copy it again from @BotFather")
        return SecretStr(value)

    @field_validator("api_url")
    @classmethod
    def _is_a_base_url(cls, url: str) -> str:
        if not is_base_url(url):
            raise ValueError("expected an address like https://api.telegram.org")
        return url.rstrip("/")
