"""The models and the levels of effort that an agent offers for a conversation."""

from dataclasses import dataclass

from bot.host.drivers.base import Json


@dataclass(frozen=True, slots=True)
class Option:
    id: str
    """Empty for an agent that has `session/set_model` in place of an option."""
    current: str
    values: dict[str, str]
    """Each with its description."""


def model(state: Json) -> Option:
    older = state.get("models") or {}
    values = {m["modelId"]: m.get("description") or "" for m in older.get("availableModels", ())}
    return _find(state, "model") or Option("", older.get("currentModelId", ""), values)


def effort(state: Json) -> Option:
    return _find(state, "thought_level") or Option("", "", {})


def _find(state: Json, category: str) -> Option | None:
    for option in state.get("configOptions") or ():
        if category in (option.get("category"), option["id"]):
            groups = (entry.get("options", [entry]) for entry in option.get("options", ()))
            values = {v["value"]: v.get("description") or "" for group in groups for v in group}
            return Option(option["id"], option["currentValue"], values)
    return None
