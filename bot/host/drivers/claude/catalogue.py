"""Claude Code's models, and their levels of effort."""

from collections.abc import Awaitable, Callable

from bot.host.drivers.base import Json
from bot.link.messages import Catalogue, Model


async def catalogue(
    request: Callable[..., Awaitable[Json]], listed: list[Json], wanted: str | None
) -> Catalogue:
    """Ask a process that was started without a model: it would list that one, whatever its name."""
    models = [
        Model(m["value"], m.get("description", "")) for m in listed if m["value"] != "default"
    ]
    models += (Model(m["resolvedModel"], is_hidden=True) for m in listed if "resolvedModel" in m)
    if wanted:
        # Unlike `set_model`, this spends no request on checking the name.
        await request(subtype="apply_flag_settings", settings={"model": wanted})
        listed = (await request(subtype="list_models")).get("models", listed)
    applied = (await request(subtype="get_settings")).get("applied", {})
    name = applied.get("model") or ""
    # A name such as `opusplan` or `sonnet[1m]` stands for a listed model.
    if wanted and any(model.name == name.removesuffix("[1m]") for model in models):
        models.append(Model(wanted, is_hidden=True))
    entries = (
        m
        for n in (wanted or name, name)
        for m in listed
        if n in (m["value"], m.get("resolvedModel"))
    )
    efforts = next((entry.get("supportedEffortLevels", ()) for entry in entries), ())
    return Catalogue(tuple(models), name, tuple(efforts), applied.get("effort") or "")
