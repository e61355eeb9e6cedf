import pytest

from bot.base.codec import encode
from bot.gateway.configuration import load
from bot.link import messages as link
from bot.sessions import session_config
from bot.testing.model import Say
from bot.testing.parts import require_bubblewrap
from storage.tables import Session

SANDBOX = link.Sandbox(mounts=(), hidden=())
SH = {"driver": "command", "command": ["sh"]}


@pytest.mark.parametrize(
    ("workspace", "sandbox", "has_clone", "written", "mode"),
    [
        ("app", SANDBOX, True, None, "edits"),
        ("app", SANDBOX, False, None, "ask"),
        ("app", None, None, None, "ask"),
        ("other", SANDBOX, True, None, "ask"),
        ("app", SANDBOX, True, "ask", "ask"),
        ("app", SANDBOX, True, "auto", "auto"),
    ],
)
async def test_only_a_sandboxed_clone_starts_in_edits(
    site, workspace, sandbox, has_clone, written, mode
):
    app = {"path": "app", "sandboxed": {"permissions": "edits"}}
    agents = {"sh": {**SH, "permissions": written}}
    site.configure({"agents": agents, "workspaces": {"app": app, "other": {"path": "other"}}})
    config = load(site.config, site.environ)
    agent, spec = config.agents["sh"], link.WorkspaceSpec("/", sandbox=sandbox, has_clone=has_clone)
    session = Session(
        workspace=workspace, checkout=encode(spec), sandbox=sandbox and encode(sandbox)
    )
    session.permissions = session_config.loosest_mode(config, agent)
    assert session_config.mode_of(config, session, agent) == mode
    session.permissions = (
        "ask"  # It was opened before the key was written, or by a stricter webhook.
    )
    assert session_config.mode_of(config, session, agent) == "ask"


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has no members.
async def test_a_member_edits_and_stages_freely_while_the_owner_is_still_asked(
    chat, use_agent, model, origin, workspace
):
    require_bubblewrap()
    rig = use_agent("claude")
    chat.settings["agents"]["claude"]["sandbox"] = None
    sandboxed = {"permissions": "edits", "allow": ["git add *"]}
    chat.settings["workspaces"]["work"]["sandboxed"] = sandboxed
    model.script("cue", rig.write("made", "x"), rig.shell("git add made"), Say("Staged."))

    assert "Staged." in await chat.member.ask("cue")
    assert "edits" in await chat.member.read("/status")
    assert "git add *" in await chat.member.read("/permissions")
    assert not (workspace / "made").exists()

    card = await chat.owner.say("cue")
    await card.click("Allow")
    await card.until("git add made")
    await card.click("Deny")
    await card.until_done()
    assert "Allowed by" in card
    assert "Denied by" in card
