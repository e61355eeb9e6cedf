import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from bot.gateway.configuration import load
from bot.testing.registration import SlackWithScopes
from connectors.errors import Refused
from connectors.network import Network
from connectors.slack import guide
from connectors.slack.settings import Settings

MANUAL = (Path(__file__).parents[3] / "docs/slack.md").read_text()


@pytest.fixture
async def slack():
    async with SlackWithScopes() as simulator:
        yield simulator


async def test_a_person_goes_from_nothing_to_an_answer(
    site, terminal, slack, first_answer, tmp_path
):
    (project := tmp_path / "project").mkdir()
    bot_token, app_token = slack.workspace.bot_token, slack.workspace.app_token
    screen = await terminal("--api-url", slack.settings()["api_url"])
    await screen.answer("Folder", "/no/such/folder")
    await screen.answer("Folder", project)
    await screen.answer(r"Platform \[", "1")
    await screen.answer("team", "n")
    slack.install(await screen.shows(r"https://\S+\n"))
    await screen.answer("Bot token", "xoxb-wrong")
    await screen.answer("App token", app_token)
    await screen.shows("Slack refused bot_token")
    await screen.answer("Bot token", app_token)
    await screen.answer("App token", bot_token)
    await screen.shows("swapped")
    await screen.answer("Owners")
    await screen.shows("pairing code")

    assert await screen.process.wait() == 0
    assert "made-up" not in screen.screen + site.config.read_text()
    assert "lacks" not in screen.screen
    assert site.config.with_name(".env").stat().st_mode & 0o777 == 0o600
    assert load(site.config, site.environ).workspaces["project"].path == project
    assert await first_answer(slack, slack.person("me"))


def test_the_manuals_manifest_is_the_generated_one():
    written = re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]
    assert YAML(typ="safe").load(written) == guide.manifest(guide.GUIDE.needs([]))


def test_the_manual_gives_each_scope_its_reason():
    for scope in guide.GUIDE.scopes:
        assert f"| `{scope.name}` | {scope.reason} |" in MANUAL


def test_a_scope_is_asked_for_only_when_members_need_it():
    def extra(*members):
        return {scope.name for scope in {*guide.GUIDE.needs(members)} - {*guide.GUIDE.needs([])}}

    assert extra("U02MEMBER") == set()
    assert extra("a@example.com") == {"users:read.email"}
    for members, is_optional in ([], True), (["a@example.com"], False):
        [scope] = [one for one in guide.GUIDE.needs(members) if one.name == "users:read.email"]
        assert scope.is_optional == is_optional
    assert extra("group:S04DEVS") == {"usergroups:read"}


async def test_setup_and_doctor_name_the_tokens_of_two_apps(site, crewline, slack):
    slack.workspace.app_token = "xapp-1-AOTHER-made-up"
    keys = slack.settings()
    shell = {"driver": "command", "command": ["sh"]}
    site.configure({"agents": {"sh": shell}, "bots": {"team": keys}})
    flags = "--platform", "slack", "--name", "new", "--api-url", keys["api_url"]
    tokens = {"SLACK_BOT_TOKEN": keys["bot_token"], "SLACK_APP_TOKEN": keys["app_token"]}
    for result in (await crewline("doctor"), await crewline("setup", *flags, **tokens)):
        said = " ".join(result.output.split())
        assert result.exit_code == 1
        assert f"apps: bot_token is of {slack.workspace.app}, and app_token of AOTHER" in said
        assert "made-up" not in said


@pytest.mark.usefixtures("unlike_slack")  # Slack leaves `bot_id` out, where this has it null.
async def test_a_persons_token_is_not_taken_for_the_bots(slack):
    slack.workspace.bot.bot_id = None
    keys = {key: value for key, value in slack.settings().items() if key != "platform"}
    with pytest.raises(Refused, match="a person's token"):
        await guide.identify(Settings(**keys), Network({}))
