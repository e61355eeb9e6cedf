"""How a Codex thread is set up. What is said here goes over the user's config.toml."""

from bot.host.bridges.configured.pool import alias_of
from bot.host.drivers.base import TOOL_SERVER, Json, Launch, Tools
from bot.host.drivers.codex.confinement import Confinement
from bot.host.drivers.codex.hooks import TOOL_TIMEOUT
from bot.host.drivers.codex.options import Options
from bot.host.system.symlinks import real
from bot.link import rules

_ALWAYS = {
    # What is typed into a running program reaches no hook, so an allowed `sh` would allow all.
    "features.unified_exec_tty": False,
    "features.unbounded_connection_retries": False,
    # A goal starts turns by itself, outside any queue or budget.
    "features.goals": False,
}
_CONVERSING = {"features.default_mode_request_user_input": True, "tools.update_plan.enabled": True}
_WITH_SKILLS = {
    # With only their names, the model could not tell when to use them.
    "features.omit_skill_descriptions": False,
    # A skill could have it add an MCP server to the user's config.toml.
    "features.skill_mcp_dependency_install": False,
}
_TOOL_FEATURES = (
    *("shell_tool", "view_image", "image_generation", "sleep_tool"),
    *("multi_agent", "multi_agent_v2", "apps", "plugins"),
)
_WITHOUT_TOOLS = {
    "web_search": "disabled",
    "agents.enabled": False,
    "tools.update_plan.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    **{f"features.{name}": False for name in _TOOL_FEATURES},
}


def thread_settings(
    launch: Launch, options: Options, theirs: Json, confinement: Confinement
) -> Json:
    """The settings to start, resume or fork a thread with. `theirs` is the user's own."""
    personal = None if launch.is_guest else theirs.get("developer_instructions")
    return {
        # Its sandbox cannot write to a workspace that is reached through a link.
        "cwd": str(real(launch.site.folder)),
        "sandbox": confinement.sandbox,
        "approvalPolicy": confinement.policy,
        "approvalsReviewer": "user",
        "model": launch.agent.model or theirs.get("model"),
        "developerInstructions": "\n\n".join(filter(None, (personal, launch.agent.instructions))),
        "config": _config(launch, options, theirs),
    }


def reminder(instructions: str) -> Json:
    """A message that gives a resumed thread new instructions, as it keeps its first ones."""
    text = f"These instructions replace any earlier version of them:\n\n{instructions}"
    content = [{"type": "input_text", "text": text}]
    return {"type": "message", "role": "developer", "content": content}


def collaboration_mode(model: str, effort: str | None, *, is_planning: bool) -> Json:
    """Codex's plan mode, or its usual one. Either stays, and brings its own model and effort."""
    settings = {"model": model, "reasoning_effort": effort}
    return {"mode": "plan" if is_planning else "default", "settings": settings}


def _config(launch: Launch, options: Options, theirs: Json) -> Json:
    config: Json = {**_ALWAYS, **(_WITHOUT_TOOLS if launch.is_aside else _CONVERSING)}
    config |= _WITH_SKILLS if launch.site.skills else {}
    if rules.denial(launch.deny, "tool", ["web_search"]):
        config["web_search"] = "disabled"  # The provider runs it, so no hook sees it.
    if effort := launch.agent.effort or options.effort or theirs.get("model_reasoning_effort"):
        config["model_reasoning_effort"] = effort
    # Codex applies the keys in no fixed order, so all the servers go under one.
    unwanted = theirs.get("mcp_servers", ()) if launch.is_confined else ()
    config["mcp_servers"] = {name: {"enabled": False} for name in unwanted}
    if launch.tools:
        config["mcp_servers"] |= _servers(launch.tools, theirs.get("mcp_servers") or {})
    return config


def _servers(tools: Tools, theirs: Json) -> Json:
    """Our servers. Codex would merge one with its user's of that name, so it then gets another."""
    servers: Json = {}
    for name, url in tools.servers.items():
        if name in theirs and name != TOOL_SERVER:
            servers[name], name = {"enabled": False}, alias_of(name)
        servers[name] = {
            "url": url,
            "http_headers": {"Authorization": f"Bearer {tools.token}"},
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": TOOL_TIMEOUT,
            "required": True,
        }
    return servers
