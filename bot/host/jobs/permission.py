"""Puts a job's command through all that any other shell command of its turn must pass."""

from bot.host.permissions.decisions import Decision, Request
from bot.host.turns.turn import Turn
from bot.link import rules


async def ask(turn: Turn, tool: str, command: str, *, has_own_sandbox: bool) -> Decision:
    """Get permission for a job. `has_own_sandbox` says that the agent confines its own commands."""
    deny = turn.start.rules.deny
    # Our sandbox stands in for the agent's, unless a rule holds commands to that one.
    is_held = not turn.site.sandbox or bool(rules.patterns(deny, "unsandboxed"))
    request = Request(
        kind="run",
        subjects=(command,),
        title=tool,
        body=command,
        language="bash",
        leaves_sandbox=has_own_sandbox and is_held,
        tool=tool,
    )
    if turn.start.is_guest:
        return turn.refuse(request, "A guest's turn cannot start a job.")
    if pattern := rules.denial(deny, "tool", rules.SHELL_TOOLS):
        return turn.refuse(request, rules.FORBIDDEN.format(rule=f"tool:{pattern}"))
    return await turn.ask(request)
