"""The `bots` section."""

from functools import cache
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, InstanceOf, PositiveInt, SecretStr, ValidationInfo

from bot.base.translations import Language
from bot.config.authors import Authors
from bot.config.fields import (
    AnyCase,
    Duration,
    Ids,
    Names,
    Section,
    problems_at,
    refuse_unknown,
    suggest,
)
from bot.config.skills import SkillSources
from connectors.base import Platform

DmMode = Literal["chat", "thread", "group"]
GroupMode = Literal["thread", "chat"]
Mention = Literal["always", "thread", "never"]
WhenBusy = Literal["queue", "steer", "interrupt"]
CommandRoles = dict[str, Annotated[Literal["owner", "member", "guest"], AnyCase]]


@cache
def load_platform(name: str) -> Platform[Any]:
    found = entry_points(group="crewline.connectors")
    if name not in found.names:
        problem = f"unknown platform {name!r}" if name else "missing"
        raise problems_at([(("platform",), f"{problem}; {suggest(name, found.names)}")])
    platform: Platform[Any] = found[name].load()
    return platform


class BotConfig(Section):
    platform: str
    owners: Ids = ()
    members: Names = ()
    authors: Authors = Field(default={})
    dm_mode: Annotated[DmMode, AnyCase] = "chat"
    group_mode: Annotated[GroupMode, AnyCase] = "thread"
    mention: Annotated[Mention, AnyCase] = "thread"
    when_busy: Annotated[WhenBusy, AnyCase] | None = None
    accept_commands_from_bots: bool = False
    language: Annotated[Language, AnyCase] = "en"
    command_roles: CommandRoles = Field(default={})
    refresh_members: Annotated[Duration, Field(gt=0)] = 5 * 60
    guest_permissions: Annotated[Literal["read", "ask"], AnyCase] = "read"
    guest_turns_per_day: PositiveInt = 20
    rate_limits: bool = True
    on_join: str = ""
    skills: SkillSources = ()
    archive_groups_after: Annotated[Duration, Field(gt=0)] | None = None
    settings: InstanceOf[BaseModel]
    """The keys that the platform declares."""

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        name = str(values.get("platform", "")).lower()
        platform = load_platform(name)
        own = platform.settings.model_fields.keys()
        refuse_unknown(values, cls.model_fields.keys() - {"settings"} | own)
        settings = platform.settings.model_validate({key: values[key] for key in own & values})
        owners = {"owners": [platform.sole_user]} if platform.sole_user else {}
        return {**values, **owners, "platform": name, "settings": settings}

    def credentials(self) -> list[str]:
        return [
            secret.get_secret_value()
            for _, secret in self.settings
            if isinstance(secret, SecretStr)
        ]
