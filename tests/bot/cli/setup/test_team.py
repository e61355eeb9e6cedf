"""Setup for a team: the proposals, and the trial turn."""

import subprocess
from pathlib import Path

import pytest

from bot.cli.setup import trial
from bot.gateway.configuration import load
from bot.testing.agents import rig_for
from bot.testing.model import Refuse, Say
from tests.conftest import TOOLS, installed

CUE = "test of your set-up"
MAKEFILE = "setup:\n\ttouch prepared\ntest:\n\ttrue\nlint:\n\ttrue\n"
SH = {"sh": {"driver": "command", "command": ["sh"]}}


@pytest.fixture
def app(tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "Makefile").write_text(MAKEFILE)
    commit = "git -c user.name=a -c user.email=a@example.com commit -qm First"
    subprocess.run(f"git init -q && git add . && {commit}", shell=True, cwd=folder, check=True)
    return folder


@pytest.fixture
def on_slack(site, slack, tmp_path_factory):
    """The flags for a bot on Slack. All temporary files go to a folder that starts empty."""
    workspace = slack.workspace
    site.environ |= {"SLACK_BOT_TOKEN": workspace.bot_token, "SLACK_APP_TOKEN": workspace.app_token}
    site.environ["TMPDIR"] = str(tmp_path_factory.mktemp("t"))
    return "--platform", "slack", "--api-url", slack.settings()["api_url"], "--owner", "U01OWNER"


@pytest.fixture
def real_agent(site, model):
    def use(name):
        site.environ["PATH"] = f"{TOOLS}/node/bin:/usr/bin:/bin"
        site.configure({"agents": {name: rig_for(name).section(installed(name), site.home, model)}})

    return use


def files_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", ["claude", "codex"])
async def test_a_person_sets_up_a_team_and_sees_a_confined_turn_answer(
    site, terminal, on_slack, app, real_agent, model, bubblewrap, agent
):
    real_agent(agent)
    model.script(CUE, Say("All is well."))
    before = files_of(app)
    screen = await terminal(*on_slack, "--workspace", app)
    await screen.answer("Who else", "@ann")
    await screen.answer("Who else", "Ann <a@example.com>; <#C03STAFF|staff>")
    await screen.answer("Use the given")
    await screen.shows("make setup")
    await screen.answer("Use this setup", "why?")
    await screen.answer("Use it anyway")
    await screen.answer("Use this setup", "Yes.")
    await screen.answer("Use this check", "`make test A=${A}`")
    await screen.answer("Use these rules", "no thanks")
    await screen.answer("Use these rules")
    await screen.answer("edits mode", "ok")
    await screen.shows(r"in the sandbox, in a new clone .*\nIt costs one small request")
    assert not model.requests
    await screen.answer("Run the trial")
    await screen.shows(f"{agent} answered: All is well.")
    assert await screen.process.wait() == 0

    config = load(site.config, site.environ)
    workspace = config.workspaces["app"]
    assert config.bots["slack"].members == ("a@example.com", "chat:C03STAFF")
    assert (workspace.setup, workspace.check) == ("make setup", "make test A=${A}")
    assert (workspace.allow, workspace.sandboxed.permissions) == ((), "edits")
    assert "make lint *" in workspace.sandboxed.allow
    assert files_of(app) == before
    assert not [*Path(site.environ["TMPDIR"]).iterdir()]
    assert not site.state_dir.exists()


async def test_naming_a_newcomer_drops_no_member_unasked(site, crewline, terminal, on_slack):
    site.configure({"agents": SH})
    await crewline("setup", *on_slack, "--member", "U02OLD")
    for typed, is_kept, members in (("U03NEW", "", "U02OLD U03NEW"), ("U03NEW", "no", "U03NEW")):
        screen = await terminal(*on_slack, "--name", "slack", "--no-trial")
        await screen.answer("Folder")
        await screen.answer("Who else", typed)
        await screen.answer("Also keep U02OLD", is_kept)
        await screen.answer("Use the given")
        assert await screen.process.wait() == 0
        assert load(site.config, site.environ).bots["slack"].members == tuple(members.split())


async def test_what_will_not_work_for_members_is_said_at_the_end(
    site, crewline, on_slack, app, bubblewrap, fake_program
):
    async def ending(folder, *flags):
        site.configure({"agents": SH})
        result = await crewline(
            "setup", *on_slack, "--member", "U02A", "--workspace", folder, *flags
        )
        assert result.exit_code == 0, result.output
        return result.output.partition("\nDone\n")[2]

    (part := app / "a part").mkdir()
    for dropped in (f"'{part}'", str(part).replace(" ", "\\ ")):
        assert "so a confined agent has no git" in await ending(dropped)
    assert "is your home, which the sandbox hides" in await ending("~")
    assert "fail  home: " in (await crewline("doctor")).output
    subprocess.run(["git", "init", "-q", part], check=True)  # It has nothing to clone yet.
    assert "The shell is ready." in await ending(part, "--trial")
    fake_program("bwrap", "exit 1")
    assert "will refuse the turns of members" in await ending(app)
    refused = await crewline("setup", "--platform", "web", "--member", "U02A")
    assert (refused.exit_code, "need a platform" in refused.output) == (1, True)


async def test_a_script_spends_nothing_unasked_and_a_failed_trial_says_why(
    site, crewline, on_slack, app, real_agent, model
):
    real_agent("claude")
    model.script(CUE, Refuse(401, "invalid x-api-key"))
    result = await crewline("setup", *on_slack, "--workspace", app)
    assert (result.exit_code, model.requests) == (0, [])
    workspace = load(site.config, site.environ).workspaces["app"]
    assert (workspace.allow, workspace.sandboxed.permissions) == (("make test", "make lint"), "ask")

    site.config.write_text(mine := site.config.read_text().replace("make setup", "make mine"))
    result = await crewline("setup", *on_slack, "--proposals", "--trial")
    assert (result.exit_code, site.config.read_text()) == (3, mine)
    assert "its key was refused" in result.output
    assert not [*site.home.rglob("projects/*/*.jsonl")]


async def test_a_setup_that_fails_or_hangs_is_named(
    site, crewline, on_slack, app, bubblewrap, monkeypatch
):
    def with_setup(command):
        site.configure({"agents": SH, "workspaces": {"app": {"path": app, "setup": command}}})
        return crewline("setup", *on_slack, "--member", "U02MEMBER", "--trial")

    result = await with_setup(f"cat {site.config}")
    assert result.exit_code == 3
    for words in ("No such file", "The workspace's setup failed", "The shell is ready."):
        assert words in result.output
    assert load(site.config, site.environ).workspaces["app"].check is None

    monkeypatch.setattr(trial, "DEADLINE", 1)
    monkeypatch.setattr(trial, "SETUP_DEADLINE", 0)
    assert "No answer came in time" in (await with_setup("sleep 600")).output
