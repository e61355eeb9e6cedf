import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from bot.config.load import warnings
from bot.config.schema import json_schema
from bot.config.source import ConfigError
from bot.core import member_lists
from bot.gateway.configuration import load

SLACK = """bots:
  work:
    platform: slack
    bot_token: xoxb-made-up
    app_token: xapp-made-up
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **environ):
        (tmp_path / "bot.yaml").write_bytes(text.encode(encoding))
        return load(tmp_path / "bot.yaml", {"PATH": "", "HOME": "/home/someone", **environ})

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\nmax_runing: 2", ":2: max_runing: unknown key; did you mean max_running?"),
        ("max_running: many", ":1: max_running: write a whole number"),
        ("max_running: 0", ":1: max_running: this must be greater than 0"),
        ("max_running: 1\nmax_running: 2", ":2: max_running: already on line 1"),
        ("web:\n\tlisten: x", "replace the tab with spaces"),
        ("web: {listen: ${A}}", 'put "${NAME}" in quotes'),
        ("agents:\n  a: [", "check the indentation"),
        ("- a", ":1: write a section"),
        ("a: &a [*a]", "refers to itself"),
        ("web:\n  listen: 0.0.0.0:80", ":2: web.listen:"),
        (
            "workspaces:\n  a: {path: ., check: make\xa0test}",
            ":2: workspaces.a.check: this command",
        ),
        ("web: false", ":1: web: there is no bot left"),
        ("bots:\n  more: {platform: web}", ":2: bots.more.platform: there is one web chat"),
        (SLACK + "    owners: chat:C1", "'chat:C1' is not a person's id"),
        (SLACK + "    owners: Group:S1", "is not a person's id"),
        (SLACK + "    owners: ['U1:']", "is not a person's id"),
        (SLACK + "    owners: mailto:a@example.com", "is not a person's id"),
        ("timezone: Mars/Base", ":1: timezone: unknown time zone"),
        (
            "default_agent: clade",
            ":1: default_agent: no agent is named clade; did you mean claude?",
        ),
        ("agents:\n  mine: {}", ":2: agents.mine.driver: missing"),
        ("agents:\n  mine:\n    driver: command", ":2: agents.mine.command: missing"),
        ("agents:\n  shell:\n    permissions: read", ":3: agents.shell.permissions: this agent"),
        ("agents:\n  shell:\n    model: x", ":3: agents.shell.model: unknown key"),
        ("agents:\n  shell:\n    output: x", ":3: agents.shell.output: this must be 'markdown'"),
        ("workspaces:\n  app: {}", ":2: workspaces.app.path: missing"),
        ("workspaces:\n  a: {path: ., copy: ../x}", ":2: workspaces.a.copy: name files inside"),
        ("command_roles:\n  nwe: owner", ":2: command_roles.nwe: no such command; did you mean"),
        ("command_roles:\n  deploy: owner", ":2: command_roles.deploy: no such command"),
        ("command_roles:\n  repo:Deploy: owner", ":2: command_roles.repo:Deploy: no such command"),
        ("command_roles:\n  pair: guest", ":2: command_roles.pair: no such command"),
        (
            SLACK.replace("xoxb", "?").replace("xapp", "xoxb").replace("?", "xapp"),
            ":4: bots.work.bot_token: this",
        ),
        ("max_running:\xa04\nweb: false", ":1: this line has a no-break"),
        ("max_running：4\nweb: false", ":1: this line has a full-width colon"),
        ("```yaml\nweb: false\n```", ":1: this is a Markdown fence"),
        (
            SLACK + "    owners: [boss@example.com]",
            ":6: bots.work.owners: 'boss@example.com' is not",
        ),
        (SLACK + "    owners: U01A, U02B", ":6: bots.work.owners: 'U01A, U02B' is not"),
        ("alerts: {overload: {memory_percent: 200}}", ":1: alerts.overload.memory_percent:"),
        ("alerts: {overload: {leave: {disk_percent: 99}}}", "disk_percent: this must be below 95"),
        ("approvals:\n  deny_after: soon", ":2: approvals.deny_after: write a length of time"),
        (
            "bots:\n  a:\n    platform: slak",
            ":3: bots.a.platform: unknown platform 'slak'; did you",
        ),
        ("bots:\n  a:\n    platform: lark\n    app_id: x", ":2: bots.a.app_secret: missing"),
        (SLACK + "    dm_mode: all", ":6: bots.work.dm_mode: this must be 'chat'"),
        (SLACK + "    api_ur: x", ":6: bots.work.api_ur: unknown key; did you mean api_url?"),
        (SLACK + "    owners: ${NOBODY}", ":6: bots.work.owners: the variable NOBODY is not set"),
        (SLACK + "agents:\n  shell:\n    env: {T: xoxb-made-up}", ":8: agents.shell.env: T is a"),
    ],
)
def test_a_mistake_gets_its_line_its_key_and_a_fix(read, tmp_path, text, expected):
    with pytest.raises(ConfigError) as error:
        read(text)
    assert str(error.value).startswith(f"{tmp_path}/bot.yaml:")
    assert expected in str(error.value)
    assert "made-up" not in str(error.value)


def test_an_empty_file_has_every_default(read, tmp_path):
    config = read("")
    assert (config.max_running, config.state_dir) == (8, tmp_path / "state")
    assert config.workspaces["default"].path == tmp_path / "workspace"
    assert config.agents["claude"].permissions == "ask"
    assert config.agents["shell"].owners_only


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_means_what_its_writer_meant(read, tmp_path, encoding):
    (tmp_path / ".env").write_bytes('export MEMBER="U2"\r\nOWNER=lost\r\n'.encode(encoding))
    text = SLACK.replace("slack", "Slack") + (
        "    owners: [0123, '${OWNER}']\n    members: ${MEMBER}\ncards:\n"
        "approvals: {deny_after: 1h30m, remind_after: 90}\nworkspaces: {app: {path: ~/app}}\n"
        "agents: {deploy: {driver: command, command: [./deploy.sh, '$${KEPT}']}}\n"
    )
    config = read(text.replace("\n", "\r\n"), encoding, OWNER="U1")
    assert config.bots["work"].owners == ("0123", "U1")
    assert config.bots["work"].members == ("U2",)
    assert (config.approvals.deny_after, config.approvals.remind_after) == (5400, 90)
    assert config.workspaces["app"].path == Path("/home/someone/app").resolve()
    assert config.agents["deploy"].command == (f"{tmp_path}/deploy.sh", "${KEPT}")


def test_a_workspace_that_holds_our_secrets_gets_a_warning(read, tmp_path):
    (tmp_path / ".env").touch()
    said = "\n".join(warnings(read("workspaces: {app: {path: .}}")))
    assert f"app holds {tmp_path}/.env" in said
    assert f"app holds {tmp_path}/state" in said
    assert "holds" not in "\n".join(warnings(read("")))


def test_the_starter_is_the_shipped_file():
    shipped = Path(__file__).parents[3] / "bot.yaml"
    assert (files("bot.config") / "starter.yaml").read_text() == shipped.read_text()


@pytest.mark.parametrize(
    ("command", "text", "status"), [("check", "", 0), ("check", "a: 1", 2), ("run", "a: 1", 2)]
)
def test_the_exit_status_tells_and_there_is_no_traceback(tmp_path, command, text, status):
    (tmp_path / "bot.yaml").write_text(text)
    argv = sys.executable, "-m", "bot", command
    environ = {"HOME": str(tmp_path), "PATH": ""}
    done = subprocess.run(argv, cwd=tmp_path, env=environ, capture_output=True, text=True)
    assert done.returncode == status
    assert ("bot.yaml:1: a: unknown key" in done.stderr) == bool(status)
    assert "Traceback" not in done.stderr


def test_the_schema_takes_what_we_take_and_refuses_a_misspelt_key():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    shipped = (Path(__file__).parents[3] / "bot.yaml").read_text()
    uncommented = re.sub(r"^# (?=\w+:$|  )", "", shipped, flags=re.MULTILINE)
    more = "idle_after: 1h\ncards:\nrepos: {roots: ~/src}\n"
    values = YAML(typ="safe").load(uncommented + more)
    assert values["bots"].keys() == {"work", "feishu"}
    validator.validate(values)
    for wrong in ({"max_runing": 1}, {"agents": {"claude": {"permissions": "all"}}}):
        assert not validator.is_valid(wrong)


def test_a_tilde_alone_is_the_home_where_a_path_belongs(read):
    config = read("workspaces: {all: {path: ~, setup: ~}}\nrepos: {roots: [~]}")
    assert config.workspaces["all"].path == config.repos.roots[0] == Path("/home/someone").resolve()
    assert config.workspaces["all"].setup is None


def test_an_id_may_hold_a_colon(read):
    owners = read(SLACK + '    owners: ["@ann:example.org", "29:1abc"]').bots["work"].owners
    assert owners == ("@ann:example.org", "29:1abc")
    assert not any(map(member_lists.lookup_for, owners))
