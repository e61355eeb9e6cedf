"""The sections for triggers and events."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from bot.base import patterns, signatures
from bot.base.masking import MIN_LENGTH
from bot.config.destinations import Destination
from bot.config.fields import AnyCase, Duration, Ids, Names, OneOrMany, Section, problems_at
from bot.config.workflows.definition import Workflow
from bot.config.workflows.invocations import Invoker

EventType = Literal["turn.finished", "alert.raised", "feedback.given"]


def _long_enough(secret: SecretStr) -> SecretStr:
    if len(secret.get_secret_value()) < MIN_LENGTH:
        raise ValueError(f"use at least {MIN_LENGTH} characters; `openssl rand -hex 24` makes one")
    return secret


def _standard(secret: SecretStr) -> SecretStr:
    signatures.standard_key(secret.get_secret_value())
    return secret


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this is empty; say what the agent should do")
    return text


def _compiled(pattern: object) -> re.Pattern[str]:
    if not isinstance(pattern, str | re.Pattern):
        raise ValueError("write one regular expression here, in single quotes")
    try:
        patterns.bounded(compiled := re.compile(pattern))
    except re.error as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return compiled


Secret = Annotated[SecretStr, AfterValidator(_long_enough)]
Instruction = Annotated[str, Field(max_length=20_000), AfterValidator(_not_blank)]


class Webhook(Invoker):
    instruction: Instruction | None = None
    token: Secret | None = None
    secret: Secret | None = None
    signature: Annotated[Literal["github", "standard"], AnyCase] = "github"
    header: str | None = None
    """Where the token or the signature is, if not in the usual header."""
    when: dict[str, Names] = Field(default={})
    when_header: dict[str, Names] = Field(default={})
    thread_key: Names = ()
    delivery_key: Names = ()
    allow_repeats: bool = False
    """Run a body with a `github` signature again when it comes under a new id."""
    title: Names = ()
    per_minute: PositiveInt = 60

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        assert info.context
        self.require_one_job("instruction")
        if str(info.context.values.get("web")).lower() in ("false", "off", "no"):
            raise ValueError("webhooks arrive at the web server; remove `web: false`")
        if bool(self.token) == bool(self.secret):
            raise ValueError("give either `token`, or `secret` for signed deliveries")
        if self.secret and self.signature == "standard":
            try:
                _standard(self.secret)
            except ValueError as error:
                raise problems_at([(("secret",), str(error))]) from None
        return self

    def given_for(self, workflow: Workflow) -> Mapping[str, str]:
        """The path of each input that a delivery may set. It may be in braces, as a blank is."""
        paths = {name: name for name in workflow.inputs} if self.inputs is None else self.inputs
        return {name: path.strip("{ }") for name, path in paths.items()}

    @property
    def runs_each_body_once(self) -> bool:
        """Whether to drop repeats. A `github` signature covers no id, so ids can be forged."""
        return bool(self.secret) and self.signature == "github" and not self.allow_repeats

    def credentials(self) -> list[str]:
        return [secret.get_secret_value() for secret in (self.token, self.secret) if secret]


class Watch(Destination):
    instruction: Instruction
    sender: Ids = ()
    """With none, any other bot, and no person."""
    pattern: Annotated[re.Pattern[str], BeforeValidator(_compiled)] = re.compile("")
    cooldown: Duration = 5 * 60
    poll_every: Annotated[Duration, Field(gt=0)] = 15


class Subscriber(Section):
    url: str = Field(repr=False)
    secret: Annotated[SecretStr, AfterValidator(_standard)]
    types: Annotated[tuple[EventType, ...], OneOrMany] = get_args(EventType)
    give_up_after: Duration = 24 * 3600

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write an address such as https://example.com/crewline")
        return url

    def credentials(self) -> list[str]:
        return [self.secret.get_secret_value()]
