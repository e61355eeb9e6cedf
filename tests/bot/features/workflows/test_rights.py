"""A run has the rights, the rules, the sandbox and the budget of whoever started it."""

import pytest

pytestmark = pytest.mark.platforms("slack")

CONFINED = "grep -q bwrap /proc/1/comm"
NASTY = "1; touch a $(touch b) `touch c` ' \" > d"


async def test_a_members_command_is_sandboxed_and_gets_only_its_data(
    chat, define, repository, maker, bubblewrap
):
    maker.section["sandbox"] = None
    chat.gateway.environ |= {"PYPI_TOKEN": "made-up-pypi-token", "OTHER_TOKEN": "made-up-other"}
    define(f"""
    inputs: [version]
    steps:
      - run: |
          {CONFINED} && test -z "$PYPI_TOKEN" && printf %s "{{version}}" > version
      - run: printf '[%s|%s|%s|%s]' "$(cat version)" "$(ls | xargs)" "$PYPI_TOKEN" "$OTHER_TOKEN"
        pass_env: PYPI_TOKEN
    """)
    card = await (await chat.member.say(f"/workflow run release version={NASTY}")).until(
        ": finished"
    )
    assert f"[{NASTY}|readme version|[secret]|]" in card
    assert not (repository.folder / "version").exists()
    state = chat.gateway.state_dir
    for file in (*state.glob("*.db*"), *state.glob("host/runs/*")):
        assert b"made-up-pypi-token" not in file.read_bytes()


async def test_an_owners_run_is_sandboxed_once_others_can_speak(
    chat, define, repository, maker, bubblewrap
):
    maker.section["sandbox"] = None
    define(f"steps: [run: {CONFINED} && echo inside || echo outside]")
    assert (
        "outside"
        in (await (await chat.owner.say("/workflow run release")).until(": finished")).text
    )
    in_group = chat.owner.at(chat.group())
    card = await (await in_group.say("/workflow run release", mention=True)).until(": finished")
    assert card.text.count("inside") == 2


async def test_deny_rules_see_the_values_and_a_step_can_be_held_to_reading(chat, define, maker):
    chat.settings["workspaces"]["work"]["deny"] = ["touch secret*"]
    define("{inputs: [name], steps: [run: 'touch {name}', {agent: Look., permissions: read}]}")
    maker.does("true")
    card = await (await chat.owner.say("/workflow run release name=secrets")).until("forbids")
    assert not (chat.workspace / "secrets").exists()
    await card.click("Skip")
    await chat.sees("A workflow's step: Look.")
    assert chat.gateway.select("permissions FROM turns") == [("read",)]


async def test_who_may_start_and_approve(chat, define, maker):
    chat.settings["workspaces"]["work"]["self_approval"] = False
    chat.settings["agents"]["sh"] = {"driver": "command", "command": ["sh"], "owners_only": True}
    chat.settings["default_agent"] = "maker"
    define("steps: [approve: Ship, run: touch shipped]")
    define("steps: [run: touch early, {agent: id, using: sh}]", "shell")
    define("{owners_only: true, steps: [run: touch early]}", "ours")
    for name in ("shell", "ours"):
        assert "Only an owner" in await chat.member.say(f"/workflow run {name}")
    group = chat.group()
    card = await chat.member.at(group).say("/workflow run release", mention=True)
    await card.click("Approve")
    await chat.sees("Someone else")
    assert not [*chat.workspace.iterdir()]
    await (await card.click("Approve", by=chat.owner)).until("release: finished")
    assert [file.name for file in chat.workspace.iterdir()] == ["shipped"]


async def test_a_spent_budget_holds_the_next_step(chat, define, maker):
    define("steps: [agent: Spend., run: touch ran]")
    maker.does("true")
    await chat.owner.say("/budget chat 500 tokens")
    card = await (await chat.owner.say("/workflow run release")).until("needs a person")
    assert "budget" in card
    assert not (chat.workspace / "ran").exists()


async def test_an_agents_answer_is_never_a_shell_agents_command(chat, define):
    define("steps: [{run: echo 'a; touch pwned', id: a}, agent: 'echo {a}']")
    await (await chat.owner.say("/workflow run release")).until("would run a as a command")
    assert not (chat.workspace / "pwned").exists()


async def test_a_member_takes_no_owners_workflow_further(chat, define):
    define("{owners_only: true, steps: [approve: Ship, run: touch shipped]}")
    card = await chat.owner.at(chat.group()).say("/workflow run release", mention=True)
    await card.click("Approve", by=chat.member)
    await chat.sees("owner")
    await (await card.click("Reject", by=chat.member)).until("release: rejected")


async def test_no_command_runs_once_its_workspaces_rules_are_unknown(chat, define, tmp_path):
    define("steps: [run: touch ready, run: test -e mended, run: touch ran]")
    card = await (await chat.owner.say("/workflow run release")).until("exit status 1")
    chat.settings["workspaces"] = {"other": {"path": tmp_path / "other", "create": True}}
    await chat.restart()
    await (await card.click("Skip")).until("bot.yaml")
    assert not (chat.workspace / "ran").exists()


async def test_a_sandboxed_command_does_not_get_the_agents_home(chat, define, repository, maker):
    maker.sandbox()
    maker.does("echo login > ~/login && test -s ~/login && touch logged-in")
    define("steps: [agent: Log in., run: test -e logged-in && ! test -e ~/login]")
    await (await chat.member.say("/workflow run release")).until("release: finished")
