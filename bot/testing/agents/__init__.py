"""How each real agent CLI is pointed at the scripted model."""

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
    return _RIGS[name]
