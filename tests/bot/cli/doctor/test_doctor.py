import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from bot.cli.doctor import runner
from storage.writer import Database

SH = {"sh": {"driver": "command", "command": ["sh"], "sandbox": False}}
KIMI_KEY = {"KIMI_MODEL_NAME": "any", "KIMI_MODEL_API_KEY": "made-up"}


@pytest.fixture
def doctor(site, crewline):
    async def run(**settings):
        site.configure({"agents": SH, **settings})
        return await crewline("doctor")

    return run


@pytest.fixture
async def database(site):
    site.state_dir.mkdir(mode=0o700)
    async with Database(path := site.state_dir / "crewline.db"):
        pass
    return path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def repository(path, origin):
    subprocess.run(["git", "init", "-q", path], check=True)
    subprocess.run(["git", "-C", path, "remote", "add", "origin", origin], check=True)
    return {"path": path}


async def test_a_running_bot_is_found_well_and_left_alone(site, crewline, slack, lark):
    bots = {"one": slack.settings(), "two": lark.settings()}
    site.configure({"web": False, "agents": SH, "bots": bots})
    await site.start()
    await site.printed("one: connected")
    await site.printed("two: connected")
    sockets = [*slack.sockets, *lark.sockets]
    result = await crewline("doctor")

    assert result.exit_code == 0, result.output
    assert "one: it has every scope" in result.output
    assert "two: the credentials work" in result.output
    assert "The database is sound, at schema" in result.output
    assert [*slack.sockets, *lark.sockets] == sockets


async def test_an_app_without_an_optional_scope_only_gets_a_warning(doctor, slack):
    slack.scopes = [scope for scope in slack.scopes if scope != "reactions:write"]
    result = await doctor(bots={"team": slack.settings()})
    assert result.exit_code == 0, result.output
    granted, _, optional = result.output.partition("warn  team: it lacks optional scopes")
    assert all(scope in granted for scope in slack.scopes)
    assert "reactions:write" not in granted
    assert "it has every scope that it needs" in granted
    assert re.search(r"with them it could:\s+reactions:write +show that it took", optional)


async def test_a_slack_app_is_told_what_being_an_agent_would_bring(doctor, slack):
    told = "note  team: it lacks the optional assistant:write. If the app were declared an agent"
    assert told in (await doctor(bots={"team": slack.settings()})).output
    slack.scopes = [*slack.scopes, "assistant:write"]
    assert told not in (await doctor(bots={"team": slack.settings()})).output


async def test_a_small_lark_app_is_told_what_more_scopes_would_bring(doctor, lark):
    hearing = {"im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly"}
    lark.tenant.scopes = {"im:message", "im:resource", *hearing}
    result = await doctor(bots={"team": lark.settings()})
    assert result.exit_code == 0, result.output
    granted, _, optional = result.output.partition("it has every scope that it needs")
    assert lark.tenant.scopes <= {*granted.replace(",", " ").split()}
    assert re.search("cardkit:card:write +stream an answer", optional)


async def test_needed_and_optional_scopes_are_told_apart(doctor, slack):
    slack.scopes = [*{*slack.scopes} - {"reactions:write", "files:read"}]
    result = await doctor(bots={"team": slack.settings()})
    assert result.exit_code == 1
    assert re.search(r"it lacks scopes:\s+files:read[^\n]*\s+Fix:", result.output)
    assert re.search(r"it could:\s+reactions:write[^\n]*\s+Fix:", result.output)


async def test_wrong_credentials_and_missing_scopes_fail_with_a_fix(doctor, slack, lark):
    slack.scopes.remove("users:read.email")
    result = await doctor(
        bots={
            "one": {**slack.settings(), "app_token": "xapp-made-up-wrong"},
            "two": {**lark.settings(), "app_secret": "made-up-wrong"},
            "team": {**slack.settings(), "members": ["a@example.com"]},
        }
    )
    assert result.exit_code == 1
    assert "fail  one: Slack refused app_token" in result.output
    assert "crewline setup --platform lark --name two" in result.output
    assert re.search(r"it lacks scopes:\s+users:read.email", result.output)
    assert "warn  Members can use sh without the sandbox" in result.output
    assert "made-up" not in result.output


async def test_a_wrong_file_exits_2(doctor):
    assert (await doctor(max_runing=2)).exit_code == 2


async def test_a_missing_preset_fails_only_if_it_is_needed(site, doctor, fake_program):
    assert "fail  No coding agent is installed" in (await doctor(agents={})).output
    fake_program("kimi", "echo kimi 9.8.7")
    site.environ |= KIMI_KEY
    spare = await doctor(agents={})
    assert spare.exit_code == 0, spare.output
    assert "kimi 9.8.7: it has a login or a key" in spare.output
    default = await doctor(agents={}, default_agent="codex")
    assert default.exit_code == 1
    assert "npm install -g @openai/codex" in default.output


async def test_claudes_login_is_told_without_calling_its_model(doctor, claude_path, model):
    keyed = model.environment()
    keyless = {name: value for name, value in keyed.items() if name != "ANTHROPIC_API_KEY"}
    agent = {"driver": "claude", "command": [claude_path]}
    result = await doctor(agents={"in": {**agent, "env": keyed}, "out": {**agent, "env": keyless}})
    lines = {line.split()[1]: line for line in result.output.splitlines() if line[:2] == "  "}
    assert "it has a login or a key" in lines["in"]
    assert lines["out"].startswith("  fail")
    assert "not logged in" in lines["out"]
    assert not model.requests


async def test_a_command_agent_is_never_run(doctor, fake_program, tmp_path):
    fake_program("deploy", f"touch {tmp_path}/ran")
    result = await doctor(agents={"deploy": {"driver": "command", "command": ["deploy"]}})
    assert result.exit_code == 0, result.output
    assert not (tmp_path / "ran").exists()


async def test_git_is_tried_with_the_hosts_environment(site, doctor, slack, tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", origin := tmp_path / "origin"], check=True)
    site.environ |= {  # With these, git in this shell would find the origin of `aliased`.
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{origin}.insteadOf",
        "GIT_CONFIG_VALUE_0": "/nowhere",
    }
    result = await doctor(
        workspaces={
            "good": repository(tmp_path / "good", origin),
            "aliased": repository(tmp_path / "aliased", "/nowhere"),
            "keyed": repository(tmp_path / "keyed", slack.url.replace("//", "//me:made-up@")),
            "gone": {"path": tmp_path / "gone"},
        }
    )
    for line in ("ok    good:", "fail  aliased:", "fail  keyed:", "fail  gone:"):
        assert line in result.output
    assert "made-up" not in result.output


async def test_a_check_that_hangs_fails_at_its_deadline(doctor, fake_program, monkeypatch):
    monkeypatch.setattr(runner, "DEADLINE", 0.2)
    fake_program("kimi", "exec sleep 600")
    assert "fail  kimi: no answer came" in (await doctor(agents={"kimi": {}})).output


async def test_without_a_sandbox_it_says_whose_turns_are_refused(doctor, fake_program, database):
    fake_program("bwrap", "echo No permissions to create a namespace >&2; exit 1")
    agents = {"auto": {**SH["sh"], "sandbox": "auto"}, **SH}
    alone = await doctor(agents=agents)
    assert alone.exit_code == 0, alone.output
    assert "webhooks, watches, schedules and API tokens would be refused" in alone.output
    always = await doctor(agents={"sh": {**SH["sh"], "sandbox": True}})
    assert "will refuse every turn of sh." in always.output

    execute(database, "INSERT INTO api_tokens VALUES ('ci', 'digest', '', 0, NULL, NULL)")
    nightly = {"chat": "a", "when": "every day at 9am", "task": "true", "agent": "sh"}
    result = await doctor(agents=agents, schedules={"nightly": nightly})
    assert result.exit_code == 1
    for words in ("refuse the turns of API tokens.", "No permissions to", "`sandbox: false`"):
        assert words in result.output
    assert "warn  Schedules and API tokens can use sh without the sandbox" in result.output


async def test_an_agent_is_tried_in_the_sandbox_once_others_use_it(
    site, doctor, fake_program, slack, bubblewrap
):
    fake_program("kimi", f"cat {site.home}/version")
    site.environ |= KIMI_KEY
    (site.home / "version").write_text("9.8.7")
    assert (await doctor(agents={"kimi": {}})).exit_code == 0
    team = {"team": {**slack.settings(), "members": ["U02MEMBER"]}}
    result = await doctor(agents={"kimi": {}}, bots=team)
    assert "kimi 9.8.7" in result.output
    assert "fail  kimi: in the sandbox, --version ended with status 1" in result.output
    mounted = await doctor(agents={"kimi": {"mounts": ["~/version"]}}, bots=team)
    assert "ok    kimi: it starts in the sandbox" in mounted.output


async def test_guests_and_open_files_are_warned_of(site, doctor, database):
    execute(
        database, "INSERT INTO grants (bot, person, id, name, role) VALUES (1, 1, 1, 1, 'guest')"
    )
    site.state_dir.chmod(0o755)
    (secrets := site.config.with_name(".env")).touch()
    secrets.chmod(0o644)
    result = await doctor()
    assert result.exit_code == 0, result.output
    for warning in ("Guests can use sh without the sandbox", "chmod 700", "chmod 600"):
        assert warning in result.output


async def test_a_newer_or_damaged_database_fails_and_is_untouched(doctor, database):
    execute(database, "UPDATE alembic_version SET version_num = '9999'")
    assert "fail  A newer Crewline wrote" in (await doctor()).output
    data = database.read_bytes()
    database.write_bytes(damaged := data[:8192] + b"\xff" * 4096 + data[12288:])
    result = await doctor()
    assert result.exit_code == 1
    assert "Run `crewline restore` with a backup" in result.output
    assert database.read_bytes() == damaged


async def test_an_untracked_subfolder_is_said_to_have_no_git_in_the_sandbox(doctor, tmp_path):
    subprocess.run(["git", "init", "-q", top := tmp_path / "top"], check=True)
    for name in ("app", "data"):
        (top / name).mkdir()
        (top / name / "file").touch()
    commit = "git add app; git -c user.name=a -c user.email=a@b commit -qm First"
    subprocess.run(["sh", "-c", commit], cwd=top, check=True)
    workspaces = {path.name: {"path": path} for path in (top, top / "app", top / "data")}
    result = await doctor(agents={"sh": {**SH["sh"], "sandbox": True}}, workspaces=workspaces)
    assert result.output.count("so a confined agent has no git") == 1
    assert "data is in a repository that is not cloned" in result.output
