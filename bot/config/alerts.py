"""The `alerts` section of bot.yaml."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from bot.config.fields import Duration, OneOrMany, Section, problems_at
from bot.config.source import KeyPath

AlertKind = Literal[
    "memory",
    "load",
    "disk",
    "logged_out",
    "usage_limit",
    "agent_crashing",
    "agent_unusable",
    "connector_down",
    "missing_scope",
    "quota_spent",
    "missed_messages",
    "undelivered",
    "delivery_stalled",
    "unknown_error",
    "event_undelivered",
    "slow_pattern",
    "schedule_paused",
    "budget_spent",
    "plugin_down",
    "plugin_failed",
    "watch_failing",
    "forge_unreadable",
    "skills_unavailable",
    "work_failed",
    "event_set_aside",
    "host_silent",
    "host_away",
    "host_crashed",
    "gateway_crashed",
]
Resource = Literal["memory", "load", "disk"]
Percent = Annotated[float, Field(gt=0, le=100)]

_KEYS: dict[Resource, str] = {
    "memory": "memory_percent",
    "load": "load_per_core",
    "disk": "disk_percent",
}


class Leave(Section):
    memory_percent: Percent | None = None
    load_per_core: PositiveFloat | None = None
    disk_percent: Percent | None = None


class Overload(Section):
    memory_percent: Percent = 92
    load_per_core: PositiveFloat = 1.5
    disk_percent: Percent = 95
    leave: Leave = Leave()
    critical_memory_percent: Percent = 96
    every_seconds: Annotated[Duration, Field(gt=0)] = 30

    @model_validator(mode="after")
    def _check(self) -> Self:
        if problems := list(self._problems()):
            raise problems_at(problems)
        return self

    def _problems(self) -> Iterator[tuple[KeyPath, str]]:
        for resource, key in _KEYS.items():
            enter, leave = self.thresholds(resource)
            if leave >= enter:
                yield ("leave", key), f"this must be below {enter:g}, where the alert begins"

    def thresholds(self, resource: Resource) -> tuple[float, float]:
        """The reading at which a resource's alert begins, and the one below which it ends."""
        enter = getattr(self, _KEYS[resource])
        usual = 0.75 * enter if resource == "load" else max(enter - 5, 0.9 * enter)
        return enter, getattr(self.leave, _KEYS[resource]) or usual


class Alerts(Section):
    overload: Overload = Overload()
    connector_down_after: Duration = 120
    host_silent_after: Annotated[Duration, Field(gt=0)] = 30
    mute: Annotated[tuple[Literal[AlertKind, "all"], ...], OneOrMany] = ()
