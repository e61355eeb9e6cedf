"""Codex's models, and their levels of effort."""

from bot.host.drivers.base import Json
from bot.host.drivers.jsonrpc import RpcConnection
from bot.link.messages import Catalogue, Model

_USUAL_EFFORTS = ("low", "medium", "high", "xhigh")
"""For a model that Codex does not know. It passes the level to the provider as it is."""


async def catalogue(peer: RpcConnection, theirs: Json, wanted: str | None) -> Catalogue:
    """Ask for the models. `theirs` is the user's configuration, whose model need not be listed."""
    entries = await peer.call_paged("model/list", {"includeHidden": True}, "data")
    listed = {entry["model"]: entry for entry in entries}
    models = [Model(name, m["description"], m["hidden"]) for name, m in listed.items()]
    if (own := theirs.get("model")) and own not in listed:
        models.insert(0, Model(own))
    name = wanted or own or next((name for name, m in listed.items() if m["isDefault"]), "")
    entry = listed.get(name, {})
    efforts = (level["reasoningEffort"] for level in entry.get("supportedReasoningEfforts", ()))
    effort = theirs.get("model_reasoning_effort") or entry.get("defaultReasoningEffort", "")
    return Catalogue(tuple(models), name, tuple(efforts) if entry else _USUAL_EFFORTS, effort)
