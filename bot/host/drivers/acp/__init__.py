"""Any agent that speaks the Agent Client Protocol, with presets for three of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from bot.host.drivers.acp.traits import GEMINI, KIMI, OPENCODE, PLAIN
from bot.host.drivers.declaration import Driver, Preset, SavedLogin

if TYPE_CHECKING:
    from bot.host.credentials.keyring import Keyring
    from bot.host.drivers.base import Launch, Runner, Site
    from bot.host.drivers.transfers import Transfer
    from bot.link.messages import AgentSpec


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    flavour: Literal["plain", "opencode", "kimi", "gemini"] = "plain"


def _runner(launch: Launch, options: Options) -> Runner:
    from bot.host.drivers.acp.flavours import gemini, kimi, opencode, plain
    from bot.host.drivers.acp.runner import AcpRunner

    flavours = {
        "plain": plain.Flavour,
        "opencode": opencode.OpenCode,
        "kimi": kimi.Kimi,
        "gemini": gemini.Gemini,
    }
    return AcpRunner(launch, flavours[options.flavour](launch))


def _keep_out(flavour: str, keyring: Keyring) -> None:
    from bot.host.drivers.acp.sandboxed import gemini, kimi, opencode

    {"opencode": opencode, "kimi": kimi, "gemini": gemini}[flavour].keep_out(keyring)


def _find_login(flavour: str, keyring: Keyring) -> SavedLogin:
    from bot.host.drivers.acp.logins import of_gemini, of_kimi, of_opencode

    return {"opencode": of_opencode, "kimi": of_kimi, "gemini": of_gemini}[flavour](keyring)


async def _transfer(transfer: Transfer, options: Options) -> None:
    from bot.host.drivers.acp.conversations import copy

    await copy(transfer, options.flavour)


def _hand_over(conversation: str, site: Site, agent: AgentSpec, options: Options) -> None:
    from bot.host.drivers.acp.flavours.kimi_runtimes import bind_to_terminal

    if options.flavour == "kimi":
        bind_to_terminal(conversation, site, agent)


def _preset(name: str, argument: str, package: str) -> Preset:
    settings = {"command": (name, argument), "flavour": name}
    return Preset(settings=settings, install=f"npm install -g {package}")


_TRAITS = {"plain": PLAIN} | {
    flavour: replace(
        traits, credentials=partial(_keep_out, flavour), find_login=partial(_find_login, flavour)
    )
    for flavour, traits in {"opencode": OPENCODE, "kimi": KIMI, "gemini": GEMINI}.items()
}
DRIVER = Driver(
    options=Options,
    runner=_runner,
    traits=lambda options: _TRAITS[options.flavour],
    transfer=_transfer,
    hand_over=_hand_over,
    presets={
        "opencode": _preset("opencode", "acp", "opencode-ai"),
        "kimi": _preset("kimi", "acp", "@moonshot-ai/kimi-code"),
        "gemini": _preset("gemini", "--acp", "@google/gemini-cli"),
    },
)
