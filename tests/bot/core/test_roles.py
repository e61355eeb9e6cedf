"""Every command and every button, against every role."""

import re

import pytest

from bot.gateway.features import COMMANDS, FEATURES

RANKS = ["stranger", "guest", "member", "owner"]
LEAST_ROLE = {
    "guest": "comment help status stop usage whoami",
    "member": "agent close continue diff group instructions language model new pr rename "
    "reply-mode repo restart resume sessions topic who host hosts skills "
    "fork mode permissions queue schedule team goal terminal when-busy review race merge "
    "workflow checkout effort plan undo network blame remember memory forget",
    "owner": "adopt alerts audit budget console grant member open plugins reload revoke",
}
COMMAND_ROLES = {name: role for role, names in LEAST_ROLE.items() for name in names.split()}
BUTTON_ROLES = {
    "stop": "guest",
    "stop_background": "guest",
    "allow": "member",
    "allow_turn": "member",
    "always": "member",
    "keep": "owner",
    "allow_host": "owner",
    "skills_update": "owner",
    "deny": "member",
    "now": "member",
    "answer": "guest",
    "rate": "guest",
    "continue": "member",
    "continue_then": "member",
    "try_now": "member",
    "repo": "member",
    "flow": "member",
    "merge": "member",
    "pr": "member",
    "move": "member",
    "rehome": "member",
    "schedule": "member",
    "access": "owner",
    "mute": "owner",
    "suspend": "owner",
    "halt": "owner",
    "close": "member",
    "revoke": "owner",
    "resend": "owner",
    "undo": "member",
    "diff": "member",
    "compact": "member",
    "schedule_mode": "member",
    "schedule_answer": "member",
    "workflow_draft": "member",
    "fact": "member",
    **dict.fromkeys(("pull_diff", "pull_continue", "pull_skip", "pull_drop"), "member"),
    "pull_merge": "guest",
    # These need the role of the command that they stand for, wherever that has been moved.
    **dict.fromkeys(("commit_pr", "choose", "flow_diff", "go_ahead", "revise"), "guest"),
}
HARMLESS = {"reload": " and get the usage instead"}

with_people = pytest.mark.platforms("slack", "lark", "telegram")


def may(role, least):
    return RANKS.index(role) >= RANKS.index(least)


async def cast(chat, role):
    await chat.owner.say(f"/grant @{chat.person('guest').id}")
    return chat.person(role)


def test_the_tables_are_complete():
    assert {command.name for command in COMMANDS} == COMMAND_ROLES.keys() | {"pair"}
    assert {button.name for it in FEATURES for button in it.buttons} == BUTTON_ROLES.keys()


@with_people
@pytest.mark.parametrize("role", RANKS[1:])
async def test_each_command_lets_in_its_role_and_help_lists_those(chat, role):
    caller = await cast(chat, role)
    listed = await caller.read("/help")
    for name, least in COMMAND_ROLES.items():
        reply = listed if name == "help" else await caller.say(f"/{name}{HARMLESS.get(name, '')}")
        assert (f"needs the {least} role" not in reply) == may(role, least), name
        assert bool(re.search(chat.spelled(f"`/{name}[` ]"), listed)) == may(role, least), name
        assert "Something broke" not in reply, name
    assert "No session here" in await caller.say("/status"), "no command leaves a session behind"


@with_people
async def test_no_command_answers_a_stranger(chat):
    await chat.stranger.say("/help")
    await chat.sees("Request for access")
    for name in (command.name for command in COMMANDS):
        assert await chat.ignores(chat.stranger.send(f"/{name} x")), name


@with_people
@pytest.mark.parametrize("role", RANKS)
async def test_each_button_lets_in_its_role(chat, role):
    chat.bot["guest_permissions"] = "ask"
    chat.settings["agents"]["sh"]["permissions"] = "ask"
    caller = await cast(chat, role)
    asker = chat.person("guest")

    async def press(card, label, action, effect):
        """The effect shows if the role may, and a refusal if it may not."""
        refusals = len(chat.having("needs the"))
        await card.click(label, by=caller)
        await chat.stage.until(lambda: effect in card or len(chat.having("needs the")) > refusals)
        assert (effect in card) == may(role, BUTTON_ROLES[action]), action

    async def end(card):
        if "Waiting for approval" in card:
            await card.click("Stop", by=chat.owner)
        await card.until_done()

    async def request(text="true"):
        return await (await asker.say(text)).until("Waiting for approval")

    for label, effect in (("Allow", "Allowed by"), ("Deny", "Denied by"), ("Stop", "Stopped by")):
        card = await request()
        await press(card, label, label.lower(), effect)
        await end(card)

    card = await request()
    waiting = await asker.say("echo next")
    await press(waiting, "Send now", "now", "Waiting for approval")
    await end(card)
    await end(await waiting.until("Waiting for approval"))

    card = await chat.member.say("true")
    await press(card, "Always allow", "always", "for this session")
    await end(card)

    card = await request()
    await chat.gateway.stop()
    await chat.start()
    await press(card, "Continue", "continue", "Continued by")
    await press(await chat.member.say("/repo"), "work", "repo", "The workspace here")
    await press(await chat.member.say("/schedule in 1h true"), "Undo", "schedule", "deleted the")
    await chat.person("another").say("hello")
    await press(await chat.sees("Request for access"), "Refuse", "access", "chose: Refuse")


@with_people
async def test_command_roles_moves_a_command_and_its_button(chat):
    chat.settings["command_roles"] = {"stop": "owner", "who": "owner"}
    chat.bot["command_roles"] = {"who": "guest"}
    guest = await cast(chat, "guest")
    assert "Owners" in await guest.say("/who")
    assert chat.spelled("`/who`") in await guest.say("/help")
    card = await chat.member.say("sleep 600")
    assert "needs the owner role" in await chat.member.say("/stop")
    await card.click("Stop")
    await chat.stage.until(lambda: len(chat.having("needs the owner role")) == 2)


@pytest.mark.platforms("web")
async def test_the_web_chats_user_is_an_owner(chat):
    assert "role owner" in await chat.owner.say("/whoami")
    for name in COMMAND_ROLES:
        reply = await chat.owner.say(f"/{name}{HARMLESS.get(name, '')}")
        assert "needs the" not in reply, name
        assert "Something broke" not in reply, name
