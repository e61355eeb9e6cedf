"""Claude Code's models, and their levels of effort."""

from bot.host.drivers.base import Json
from bot.link.messages import AgentSpec, Catalogue, Model

_UNKNOWN = "Custom model"


def catalogue(listed: list[Json], settings: Json, agent: AgentSpec) -> Catalogue:
    """Read its list, to which it adds the model that it was started with, whatever that is."""
    applied, saved, wanted = settings.get("applied", {}), settings.get("effective", {}), agent.model
    own = saved.get("model"), {**agent.env, **saved.get("env", {})}.get("ANTHROPIC_MODEL")
    doubtful = None if wanted in own else wanted
    known = [m for m in listed if (m["value"], m.get("description")) != (doubtful, _UNKNOWN)]
    models = [Model(m["value"], m.get("description", "")) for m in known if m["value"] != "default"]
    models += (Model(m["resolvedModel"], is_hidden=True) for m in known if "resolvedModel" in m)
    if wanted and any(wanted == f"{model.name}[1m]" for model in models):  # With a long context.
        models.append(Model(wanted, is_hidden=True))
    name = applied.get("model") or ""
    names = wanted or name, name
    entries = (m for n in names for m in listed if n in (m["value"], m.get("resolvedModel")))
    efforts = next((entry.get("supportedEffortLevels", ()) for entry in entries), ())
    return Catalogue(tuple(models), name, tuple(efforts), applied.get("effort") or "")
