"""`crewline doctor --live`, as a process with no terminal, against the simulators."""

import asyncio
import re
import signal
import sys

import pytest

from bot.testing.gateway import eventually
from bot.testing.platform import PATIENCE, NotAcknowledged

BUTTON = "Press me"
FILE = "crewline-check.txt"

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")


class Doctor:
    def __init__(self, chat, process):
        self.chat, self.process, self.output = chat, process, ""

    async def asks(self):
        """Waits until it asks for the click and the reply."""
        async with asyncio.timeout(2 * PATIENCE):
            while not (found := re.search(r"reply with (\d+)", self.output)):
                line = await self.process.stdout.readline()
                assert line, self.output
                self.output += line.decode()
        self.code = found[1]
        shown = [message for message in self.chat.stage.shown if not message.is_deleted]
        [self.card] = [message for message in shown if BUTTON in message.buttons]
        assert self.code in self.card.text
        files = [message.id for message in shown if FILE in message.files]
        quotes_file = files and "Reply to the file" in self.card.text
        self.thread = files[0] if quotes_file else self.card.thread or self.card.id
        return self

    async def click(self, person=None):
        await self.chat.stage.click((person or self.chat.owner).id, self.card, BUTTON)

    async def reply(self, person=None, text=None, **options):
        sender = (person or self.chat.owner).at(self.card.chat, self.thread)
        return await self.chat.stage.send(
            sender.id, sender.chat, text or self.code, thread=sender.thread, **options
        )

    async def answered(self):
        await self.asks()
        await self.click()
        await self.reply()
        return await self.ends()

    async def ends(self):
        async with asyncio.timeout(2 * PATIENCE):
            self.output += (await self.process.stdout.read()).decode()
            self.status = await self.process.wait()
        rows = re.findall(r"^  (ok|fail|n/a|skip) +([a-z-]+)(?:  |$)", self.output, re.MULTILINE)
        self.rows = {step: outcome for outcome, step in rows}
        assert "Traceback" not in self.output
        return self

    def having(self, outcome):
        return {step for step in self.rows if self.rows[step] == outcome}


@pytest.fixture
async def live(chat):
    started = []
    signal.signal(signal.SIGINT, signal.default_int_handler)

    async def start(*arguments):
        gateway = chat.gateway
        if not gateway.config.exists():
            gateway.configure({"web": False, "bots": {"team": chat.bot}, **chat.settings})
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", "doctor", "--live", "--config", gateway.config),
            *map(str, arguments),
            env=gateway.environ,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        started.append(process)
        return Doctor(chat, process)

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@pytest.fixture(params=["running", "stopped"])
async def is_running(chat, request):
    await chat.start()  # A catch-up goes back no further than a bot's first start.
    await chat.owner.ask("true")
    if request.param == "stopped":
        await chat.gateway.stop()
    return request.param == "running"


def left(chat):
    """The check's messages that are still there."""
    ours = "doctor --live", "tries a thread"
    shown = chat.stage.shown
    return [it for it in shown if it.files or any(words in it.text for words in ours)]


async def prompts_after_a_restart(chat):
    await chat.gateway.stop()
    await chat.start()
    await chat.owner.ask("echo last")
    return [prompt for (prompt,) in chat.gateway.select("prompt FROM turns ORDER BY seq")]


async def test_every_call_works_and_nothing_is_left(chat, live, is_running):
    doctor = await (await live()).asks()
    assert len(chat.simulator.open_sockets()) <= 1
    assert ("The bot is stopped" in doctor.output) != is_running
    await doctor.click()
    await doctor.reply()
    await doctor.ends()

    absent = {"history", "catch-up"} if chat.stage.platform == "telegram" else set()
    assert doctor.having("n/a") == absent, doctor.output
    assert len(doctor.having("ok")) == 12 - len(absent), doctor.output
    assert doctor.status == 0
    assert not left(chat)
    assert await prompts_after_a_restart(chat) == ["true", "echo last"]
    assert not chat.having("has ended")


async def test_a_named_chat_in_chinese(chat, live):
    chat.bot["language"] = "zh"
    group = chat.group()
    doctor = await live("--bot", "team", "--chat", group)
    [card] = await chat.stage.until(lambda: [it for it in chat.stage.shown if "点我" in it.buttons])
    await chat.stage.click(chat.owner.id, card, "点我")
    await chat.stage.until(lambda: "已收到点击" in card.text)
    assert (card.chat, card.buttons) == (group, [])
    digits = re.search(r"\d{6}", card.text)[0].translate({48 + n: 0xFF10 + n for n in range(10)})
    await chat.stage.send(chat.owner.id, group, f"{digits}。", mention=True)
    assert (await doctor.ends()).status == 0, doctor.output
    assert {"click", "reply", "clean-up"} <= doctor.having("ok")


async def test_what_people_send_meanwhile_runs_once(chat, live, is_running):
    simulator = chat.simulator
    if not is_running:
        simulator.ack_patience = 0.1  # Telegram queues it, and the others keep it in the history.
        simulator.loses_next_event = chat.stage.platform != "telegram"
        with pytest.raises(NotAcknowledged):
            await chat.owner.send("echo before")
        simulator.ack_patience = PATIENCE
    doctor = await (await live()).asks()
    await chat.stage.send(chat.owner.id, chat.owner.chat, "echo meanwhile")
    await doctor.click()
    await doctor.reply(text="oops")
    assert (await doctor.ends()).status == 0, doctor.output
    before = [] if is_running else ["echo before"]
    assert await prompts_after_a_restart(chat) == ["true", *before, "echo meanwhile", "echo last"]


async def test_only_an_owners_click_and_reply_count(chat, live):
    await chat.start()
    doctor = await (await live("--chat", chat.group(), "--wait", 4)).asks()
    await doctor.click(chat.member)
    await doctor.reply(chat.member, mention=True)
    await doctor.reply(chat.member, "echo a real request", mention=True)
    await chat.sees("Done")
    await doctor.ends()
    assert (doctor.status, doctor.having("fail")) == (1, {"click", "reply"})
    assert chat.gateway.select("prompt FROM turns") == [("echo a real request",)]


@pytest.mark.parametrize("in_group", [False, True])
async def test_a_missing_click_and_reply_name_their_settings(chat, live, in_group):
    where = ("--chat", chat.group()) if in_group else ()
    doctor = await (await live("--wait", 1, *where)).ends()
    click, direct, group = {
        "slack": ("Interactivity", "message.im", "message.channels"),
        "lark": ("card.action.trigger", "im:message.p2p_msg:readonly", "im:message.group_msg"),
        "telegram": ("no setting for buttons", "an owner's account", "privacy mode"),
    }[chat.stage.platform]
    of_click, _, of_reply = doctor.output.partition("fail  click")[2].partition("fail  reply")
    assert click in of_click
    assert (group if in_group else direct) in of_reply
    assert (doctor.status, doctor.having("fail")) == (1, {"click", "reply"})
    assert not left(chat)


@pytest.mark.platforms("telegram")
async def test_privacy_mode_is_named_when_it_hides_the_reply(chat, live):
    chat.simulator.world.has_privacy_mode = True
    doctor = await (await live("--chat", group := chat.group(), "--wait", 4)).asks()
    await doctor.click()
    await chat.stage.send(chat.owner.id, group, doctor.code)
    assert (await doctor.ends()).having("fail") == {"reply"}
    assert "Fix: In privacy mode" in doctor.output


async def test_it_keeps_within_the_platforms_rates(chat, live):
    chat.bot["rate_limits"] = chat.simulator.enforce_rates = True
    doctor = await (await live()).answered()
    assert (doctor.status, chat.simulator.refusals) == (0, []), doctor.output


@pytest.mark.platforms("slack", "lark")
async def test_a_reply_whose_event_never_came_is_not_caught_up_on(chat, live, is_running):
    doctor = await (await live("--wait", 4)).asks()
    await doctor.click()
    await chat.simulator.send_unheard(chat.owner.id, chat.owner.chat, doctor.code)
    await chat.simulator.send_unheard(chat.owner.id, chat.owner.chat, "ok", thread=doctor.thread)
    await chat.simulator.send_unheard(chat.owner.id, chat.owner.chat, "echo missed")
    assert (await doctor.ends()).having("fail") == {"reply"}
    assert "in the chat's history, but the platform sent no event" in doctor.output
    assert await prompts_after_a_restart(chat) == ["true", "echo missed", "echo last"]
    assert not chat.having("has ended")


@pytest.mark.platforms("slack")
async def test_nor_is_any_other_word_in_a_thread_that_stays(chat, live, is_running):
    chat.simulator.withhold("chat.delete", "chat:write")
    doctor = await (await live()).asks()
    await chat.simulator.send_unheard(chat.owner.id, chat.owner.chat, "ok", thread=doctor.thread)
    doctor.process.send_signal(signal.SIGINT)
    await doctor.ends()
    assert await prompts_after_a_restart(chat) == ["true", "echo last"]
    assert chat.gateway.select("count(*) FROM inbox WHERE outcome LIKE '%--live'") == [(1,)]


@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
async def test_a_bot_that_has_never_run_keeps_what_arrives(chat, live, database, request):
    if database == "PostgreSQL":
        chat.settings["database"] = request.getfixturevalue("postgres").new_database()
    doctor = await (await live()).asks()
    await chat.stage.send(chat.owner.id, chat.owner.chat, "echo early")
    assert (await doctor.answered()).status == 0, doctor.output
    assert await prompts_after_a_restart(chat) == ["echo early", "echo last"]


@pytest.mark.platforms("slack")
async def test_it_takes_no_events_from_another_machines_gateway(chat, live, postgres):
    chat.settings["database"] = postgres.new_database()
    await chat.start()
    elsewhere = chat.gateway.home / "bot.yaml"
    elsewhere.write_text(chat.gateway.config.read_text())
    doctor = await (await live("--config", elsewhere)).ends()
    assert (doctor.status, chat.stage.shown) == (2, [])
    assert "Another machine's gateway leads" in doctor.output


async def test_a_late_reply_starts_nothing_and_says_so(chat, live, pass_time):
    doctor = await (await live("--wait", 2)).asks()
    await doctor.ends()
    pass_time(5)
    assert "started nothing" in await chat.owner.say(doctor.code)
    assert not chat.gateway.select("* FROM turns")


async def test_ctrl_c_cleans_up(chat, live, is_running):
    doctor = await (await live()).asks()
    doctor.process.send_signal(signal.SIGINT)
    await doctor.ends()
    assert (doctor.status, doctor.having("skip")) == (130, {"click", "reply", "download"})
    assert doctor.rows["clean-up"] == "ok"
    assert not left(chat)


@pytest.mark.platforms("lark")
async def test_ctrl_c_during_a_post_deletes_that_too(chat, live):
    chat.simulator.front.holds["reply"] = hold = asyncio.Event()
    doctor = await live()
    await eventually(lambda: "reply" in chat.simulator.front.calls)
    doctor.process.send_signal(signal.SIGINT)
    await doctor.process.stdout.readuntil(b"Cleaning up")
    hold.set()
    assert (await doctor.ends()).status == 130
    assert [message.is_deleted for message in chat.stage.shown] == [True, True]


async def test_the_gateway_cleans_up_after_a_killed_command(chat, live):
    await chat.start()
    doctor = await (await live()).asks()
    doctor.process.kill()
    await chat.stage.until(lambda: not left(chat))


async def test_a_gateway_that_stops_cleans_up_first(chat, live):
    await chat.start()
    doctor = await (await live()).asks()
    await chat.gateway.stop()
    await doctor.ends()
    assert (doctor.status, doctor.rows["click"], doctor.rows["clean-up"]) == (1, "skip", "ok")
    assert not left(chat)


@pytest.mark.platforms("slack")
@pytest.mark.parametrize(
    ("method", "scope", "failing"),
    [
        ("apps.connections.open", "connections:write", {"connect"}),
        ("chat.postMessage", "chat:write", {"post"}),
        ("chat.update", "chat:write", {"edit"}),
        ("reactions.add", "reactions:write", {"reaction"}),
        ("files.getUploadURLExternal", "files:write", {"upload"}),
        ("conversations.history", "im:history", {"history", "catch-up"}),
        ("users.conversations", "im:read", {"catch-up"}),
        ("chat.delete", "chat:write", {"clean-up"}),
    ],
)
async def test_a_missing_scope_is_named_at_its_call(chat, live, method, scope, failing):
    chat.simulator.withhold(method, scope)
    doctor = await live()
    await (doctor.ends() if failing & {"connect", "post"} else doctor.answered())
    assert (doctor.status, doctor.having("fail")) == (1, failing), doctor.output
    for step in failing:
        assert re.search(rf"fail  {step} .*{scope}", doctor.output)
    assert not any(message.buttons for message in chat.stage.shown)
    assert bool(left(chat)) == (failing == {"clean-up"})


@pytest.mark.platforms("lark")
@pytest.mark.parametrize(
    ("scope", "failing"),
    [
        ("im:message:send_as_bot", {"post"}),
        ("im:resource", {"upload"}),
        ("im:message.reactions:write_only", {"reaction"}),
        ("im:message:readonly", {"history", "catch-up", "download"}),
        ("im:message.group_msg", {"history", "catch-up"}),
        ("im:chat:read", {"catch-up"}),
        ("cardkit:card:write", set()),
    ],
)
async def test_so_is_a_missing_scope_of_larks(chat, live, scope, failing):
    chat.simulator.tenant.scopes.remove(scope)
    doctor = await live("--chat", chat.group())
    if "post" not in failing:
        await (await doctor.asks()).click()
        await doctor.reply(files=[("mine.txt", b"mine")], mention=True)
    await doctor.ends()
    assert (doctor.status, doctor.having("fail")) == (bool(failing), failing), doctor.output
    for step in failing:
        assert re.search(rf"fail  {step} .*{scope}", doctor.output)
    assert not left(chat)


@pytest.mark.parametrize("call", ["post", "edit", "react", "upload", "download"])
async def test_a_refused_call_fails_alone(chat, live, call):
    chat.simulator.fail(call, "refuse")
    doctor = await live()
    if call != "post":
        await (await doctor.asks()).click()
        await doctor.reply(files=[("mine.txt", b"mine")])
    await doctor.ends()
    assert (doctor.status, doctor.having("fail")) == (1, {call.replace("react", "reaction")})
    assert not left(chat)


@pytest.mark.platforms("slack", "lark")
@pytest.mark.parametrize("fault", ["rate_limit", "lose_answer"])
async def test_a_passing_fault_is_no_failure_and_leaves_no_copy(chat, live, fault):
    chat.simulator.fail("post", fault)
    doctor = await (await live("--wait", 0)).ends()
    assert doctor.status == 0, doctor.output
    assert {"click", "reply"} <= doctor.having("skip")
    assert not left(chat)


@pytest.mark.parametrize("works", [True, False])
async def test_the_report_holds_no_token_text_name_or_id(chat, live, tmp_path, works):
    simulator, report = chat.simulator, tmp_path / "report.txt"
    chat.gateway.configure({"web": False, "bots": {"acme": chat.bot}, **chat.settings})
    if works:
        simulator.fail("react", "refuse")
        doctor = await (await live("--chat", chat.group(), "--report", report)).asks()
        await doctor.click()
        await doctor.reply(text="my own words", files=[("salaries.txt", b"mine")])
    else:
        doctor = await live("--chat", "nowhere42", "--report", report)
    await doctor.ends()
    simulator.refusals.clear()

    text = report.read_text()
    assert re.search(rf"fail  {'reaction' if works else 'post'} .* s  [A-Z]\w+", text)
    settings = (value for key, value in simulator.settings().items() if key != "platform")
    ids = (part for shown in simulator.shown for part in (shown.id, shown.chat))
    private = *settings, *ids, chat.owner.id, "acme", "own words", "salaries", "nowhere42"
    assert [word for word in (*private, "127.0.0.1", str(tmp_path)) if word in text] == []


@pytest.mark.platforms("slack")
async def test_the_report_names_scopes_and_codes(chat, live, tmp_path):
    chat.simulator.withhold("files.getUploadURLExternal", "files:write")
    await (await live("--wait", 0, "--report", report := tmp_path / "report.txt")).ends()
    assert re.search(
        "fail  upload .* MissingScope, missing_scope, files:write\n", report.read_text()
    )


@pytest.mark.platforms("slack")
async def test_each_bot_is_tried_unless_one_is_named(chat, live, lark):
    other = {**lark.settings(), "owners": [lark.person("ann"), lark.person("bob")]}
    chat.gateway.configure({"bots": {"team": chat.bot, "other": other}, **chat.settings})
    assert (await (await live("--wait", 0)).ends()).status == 0
    count = len(chat.stage.shown)
    await (await live("--wait", 0, "--bot", "other", "--owner", lark.person("bob"))).ends()
    assert len(chat.stage.shown) == count > 0
    chats = [*dict.fromkeys(shown.chat for shown in lark.shown)]
    assert chats == [*map(lark.direct_chat, other["owners"])]


@pytest.mark.parametrize(
    ("bots", "arguments", "complaint"),
    [
        ("", "--live", "The web chat has no platform"),
        ("one", "--live --bot web", "The web chat has no platform"),
        ("one", "--live --bot two", "Name one of these with --bot: one"),
        ("one two", "--live --chat C1", "Name one of these with --bot: one, two"),
        ("one", "--live --chat C1 --owner U1", "not both"),
        ("one", "--live --owner U2", "one of this bot's owners: U1"),
        ("ownerless", "--live", "has no owner yet"),
        ("one", "--live --report /no/such/folder", "The report cannot be written"),
        ("one", "--live --wait 601", "Invalid value"),
        ("one", "--chat C1", "need --live"),
    ],
)
async def test_a_wrong_request_tries_nothing(site, crewline, slack, bots, arguments, complaint):
    sections = {
        name: {**slack.settings(), "owners": [] if name == "ownerless" else ["U1"]}
        for name in bots.split()
    }
    site.configure({"agents": {"sh": {"driver": "command", "command": ["sh"]}}, "bots": sections})
    result = await crewline("doctor", *arguments.split())
    assert (result.exit_code, slack.shown) == (2, [])
    assert complaint in result.output
