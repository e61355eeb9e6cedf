import secrets

import pytest

from bot.testing.gateway import eventually
from bot.testing.model import Say
from bot.testing.parts import require_bubblewrap


@pytest.fixture(params=["worktree", "clone"])
def kind(request, chat, default_folders):
    """Gives a member's sessions worktrees, or clones as by default."""
    if request.param == "clone":
        require_bubblewrap()
        chat.settings["agents"]["sh"]["sandbox"] = None
    return request.param


@pytest.fixture
def commit(git):
    def commit(folder, **files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"{text}\n")
        git(folder, "add", ".")
        git(folder, "commit", "-qm", "Change")

    return commit


@pytest.fixture
def forking(chat, kind, use_agent, model):
    """Makes Claude Code the agent, as a shell cannot be forked. Returns a way to run commands."""
    rig = use_agent("claude")
    chat.settings["agents"]["claude"] |= {"permissions": "auto", "sandbox": kind == "clone"}

    async def run(command, *, fork=False):
        model.script(cue := f"cue-{secrets.token_hex(4)}", rig.shell(command), Say(f"Ran {cue}."))
        await chat.member.send(f"/fork {cue}" if fork else cue)
        await (await chat.sees(f"Ran {cue}.")).until_done()

    return run


@pytest.fixture
def close(chat):
    """Closes the member's session, and waits until its checkout is gone with nothing to keep."""

    async def close():
        await chat.member.say("/close")
        state = chat.gateway.state_dir
        await eventually(lambda: not [*state.glob("worktrees/*.[rg]*")])
        assert not [*state.glob("kept/*/*")]

    return close
