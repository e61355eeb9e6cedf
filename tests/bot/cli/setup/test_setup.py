import ssl

import pytest
import trustme

from bot.gateway.configuration import load
from bot.testing.proxy import Proxy
from bot.testing.registration import SlackWithScopes

MINE = """\
# My bot.
web: false   # nobody here uses it
agents:
  sh: {driver: command, command: [sh], permissions: auto}  # trusted
bots:
  # The first one.
  work:
    platform: slack
    bot_token: ${SLACK_BOT_TOKEN}
    app_token: ${SLACK_APP_TOKEN}
    api_url: URL
    mention: always  # or it chatters
    owners: [U01OWNER]
"""


def tokens(slack):
    workspace = slack.workspace
    return {"SLACK_BOT_TOKEN": workspace.bot_token, "SLACK_APP_TOKEN": workspace.app_token}


def on(simulator):
    return "--platform", simulator.platform, "--api-url", simulator.settings()["api_url"]


def files(site):
    return {path.name: path.read_bytes() for path in site.config.parent.iterdir() if path.is_file()}


async def test_the_web_chat_needs_no_secret(site, crewline):
    result = await crewline("setup", "--platform", "web", "--agent", "shell")
    assert result.exit_code == 0, result.output
    assert set(files(site)) == {"bot.yaml"}
    assert load(site.config, site.environ).default_agent == "shell"


async def test_replacing_a_bot_keeps_comments_and_other_variables(site, crewline, slack):
    site.config.write_text(before := MINE.replace("URL", slack.settings()["api_url"]))
    secrets = site.config.with_name(".env")
    secrets.write_text("# Keys\nOTHER='a b'\n\nexport SLACK_BOT_TOKEN=xapp-swapped\nLAST=1")
    result = await crewline("setup", "--platform", "slack", **tokens(slack))

    assert result.exit_code == 0, result.output
    assert site.config.read_text() == before
    assert secrets.read_text() == (
        f"# Keys\nOTHER='a b'\n\nexport SLACK_BOT_TOKEN={slack.workspace.bot_token}\n"
        f"LAST=1\nSLACK_APP_TOKEN={slack.workspace.app_token}\n"
    )
    assert secrets.stat().st_mode & 0o777 == 0o600


async def test_a_member_is_added_without_giving_the_tokens_again(site, crewline, slack):
    await crewline("setup", *on(slack), **tokens(slack))
    before = files(site)[".env"]
    result = await crewline("setup", "--platform", "slack", "--member", "U02NEW", "--no-sandbox")
    assert load(site.config, site.environ).bots["slack"].members == ("U02NEW",)
    assert "The sandbox stays off" in result.output
    assert files(site)[".env"] == before


async def test_the_env_file_counts_as_it_does_for_the_bot(site, crewline, slack):
    site.config.write_text(MINE.replace("URL", slack.settings()["api_url"]))
    lines = (
        f"OUR_{name}={value}\n{name}=${{OUR_{name}}}\n" for name, value in tokens(slack).items()
    )
    site.config.with_name(".env").write_text("".join(lines))
    result = await crewline("setup", "--platform", "slack", SLACK_BOT_TOKEN="")
    assert result.exit_code == 0, result.output
    assert "overrides .env" not in result.output


async def test_further_bots_get_variables_of_their_own(site, crewline, slack, lark):
    app = {"LARK_APP_ID": lark.tenant.app_id, "LARK_APP_SECRET": lark.tenant.app_secret}
    await crewline("setup", *on(slack), **tokens(slack))
    await crewline("setup", *on(lark), "--owner", "ou_me", **app)
    async with SlackWithScopes() as second:
        result = await crewline("setup", *on(second), "--name", "two", **tokens(second))

    bots = load(site.config, site.environ).bots
    assert bots["slack"].credentials() == [*tokens(slack).values()]
    assert bots["two"].credentials() == [*tokens(second).values()]
    assert (bots["lark"].credentials(), bots["lark"].owners) == (
        [app["LARK_APP_SECRET"]],
        ("ou_me",),
    )
    assert "It lacks these scopes" in result.output
    assert "SLACK_BOT_TOKEN in your environment overrides .env" in result.output


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--bot-token", "xapp-1", "--app-token", "xoxb-1"), "belongs in app_token"),
        (("--app-token", "xapp-wrong"), "Slack refused app_token"),
        (("--app-token", " "), "Give both"),
        (("--bot-token", " ", "--app-token", " "), "manifest_json="),
        (("--owner", "xoxb-made-up-by-mistake"), "member ID"),
        (("--name", "web"), "a word other than web"),
        (("--agent", "codex"), "is not one of: sh"),
        (("--workspace", "/no/such/folder"), "is not a folder"),
    ],
)
async def test_a_failure_changes_nothing(site, crewline, slack, flags, complaint):
    site.config.write_text(MINE.replace("URL", slack.settings()["api_url"]))
    before = files(site)
    result = await crewline("setup", *on(slack), *flags, **tokens(slack))
    assert result.exit_code == 1
    assert complaint in result.output
    assert "made-up" not in result.output
    assert files(site) == before


@pytest.mark.parametrize("text", ["\n\nmax_runing: 2\n", "\nweb:\n\tlisten: x\n", "a: 1\n\na: 2\n"])
async def test_a_wrong_file_is_reported_at_its_line_and_kept(site, crewline, text):
    site.config.write_text(text)
    result = await crewline("setup", "--platform", "web")
    assert (result.exit_code, site.config.read_text()) == (2, text)
    assert f"{site.config}:3:" in result.output


async def test_a_team_gets_the_sandbox_and_the_scopes_it_needs(site, crewline, slack, bubblewrap):
    site.config.write_text("# Only a comment.\n")
    slack.scopes.remove("users:read.email")
    result = await crewline("setup", *on(slack), "--member", "a@example.com", **tokens(slack))
    assert "confines the turns of members" in result.output
    assert "users:read.email" in result.output
    assert site.config.read_text().startswith("# Only a comment.\n")
    assert "sandbox" not in site.config.read_text()

    await crewline("setup", "--platform", "slack", "--sandbox")
    agents = load(site.config, site.environ).agents
    assert [name for name, agent in agents.items() if agent.sandbox is not True] == ["shell"]


async def test_without_a_sandbox_only_the_owner_turns_it_off(site, crewline, slack, fake_program):
    fake_program("bwrap", "echo No permissions to create a namespace >&2; exit 1")
    command = "setup", *on(slack), "--member", "U02MEMBER"
    assert (await crewline(*command, "--sandbox", **tokens(slack))).exit_code == 1
    result = await crewline(*command, **tokens(slack))
    for words in ("will refuse the turns of members", "No permissions to", "`sandbox: false`"):
        assert words in result.output
    assert {a.sandbox for a in load(site.config, site.environ).agents.values()} == {"auto"}

    result = await crewline(*command, "--no-sandbox")
    assert "run code as your user" in result.output
    assert {a.sandbox for a in load(site.config, site.environ).agents.values()} == {False}


async def test_requests_take_the_proxy_and_the_private_authority(crewline, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("slack.test").configure_cert(tls)
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    async with SlackWithScopes(tls=tls, hostname="slack.test") as slack, Proxy() as proxy:
        office = {"HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": str(ca)}
        result = await crewline("setup", *on(slack), **tokens(slack), **office)
    assert result.exit_code == 0, result.output
    assert set(proxy.tunnels) == {f"slack.test:{slack.port}"}
