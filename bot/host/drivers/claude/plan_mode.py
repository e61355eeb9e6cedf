"""Claude's plan mode. It never gets to leave it: its turn ends with the plan, and people answer."""

from pathlib import Path

from bot.host.drivers import proposals
from bot.host.drivers.base import Decision, Json, Turn
from bot.host.system.symlinks import real

TOOLS = ("EnterPlanMode", "ExitPlanMode")


def note(turn: Turn, tool: str, given: Json) -> None:
    """Take a plan from a call, also from one that Claude then rejects for lack of a plan file."""
    if tool == "ExitPlanMode" and turn.start.planning != "never" and given.get("plan"):
        turn.propose(str(given["plan"]))


def decide(turn: Turn, tool: str, given: Json) -> Decision:
    if tool == "EnterPlanMode":
        return proposals.enter(turn)
    note(turn, tool, given)
    return proposals.SHOWN


def is_plan_file(turn: Turn, tool: str, given: Json) -> bool:
    """Whether a call writes the draft of a plan, which Claude keeps in its own folder."""
    if not (turn.is_planning and tool in ("Write", "Edit")):
        return False
    env, path = turn.start.agent.env, Path(given.get("file_path", ""))
    home = Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home(), ".claude"))
    return path.suffix == ".md" and real(path).parent == real(home) / "plans"
