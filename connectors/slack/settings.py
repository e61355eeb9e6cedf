"""Slack's own keys in a bot's section of bot.yaml."""

import re

from pydantic import BaseModel, ConfigDict, SecretStr, field_validator

from connectors.network import is_base_url


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    bot_token: SecretStr
    app_token: SecretStr
    api_url: str = "https://slack.com/api/"

    @field_validator("bot_token", "app_token")
    @classmethod
    def _fits_in_a_header(cls, token: SecretStr) -> SecretStr:
        value = token.get_secret_value().strip()
        if not re.fullmatch("[!-~]+", value):
            raise ValueError("a token is one word of ASCII; copy it again from the app's settings")
        return SecretStr(value)

    @field_validator("bot_token")
    @classmethod
    def _is_not_the_app_token(cls, token: SecretStr) -> SecretStr:
        if token.get_secret_value().startswith("xapp-"):
            raise ValueError("this xapp- token belongs in app_token; bot_token starts with xoxb-")
        return token

    @field_validator("app_token")
    @classmethod
    def _is_not_the_bot_token(cls, token: SecretStr) -> SecretStr:
        if token.get_secret_value().startswith("xoxb-"):
            raise ValueError("this xoxb- token belongs in bot_token; app_token starts with xapp-")
        return token

    @field_validator("api_url")
    @classmethod
    def _is_a_base_url(cls, url: str) -> str:
        if not is_base_url(url):
            raise ValueError("expected an address like https://slack.com/api/")
        return url.rstrip("/") + "/"
