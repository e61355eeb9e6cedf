"""How each real agent CLI is pointed at the scripted model."""

from dataclasses import replace

from bot.testing.agents import claude, codex, gemini, kimi, opencode
from bot.testing.agents.rig import Rig

_RIGS = {
    "claude": claude.RIG,
    "codex": codex.RIG,
    "gemini": gemini.RIG,
    "kimi": kimi.RIG,
    "opencode": opencode.RIG,
}


def rig_for(name: str) -> Rig:
    rig = _RIGS[name]
    return replace(rig, section=lambda *given: {**rig.section(*given), "network": [given[-1].url]})
