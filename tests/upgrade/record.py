"""Runs a release, kills it with all kinds of work in flight, and keeps what it has stored.

README.md says how to run it. Every import of `bot` here is the release's own.
"""

import asyncio
import dataclasses
import json
import runpy
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import psutil
from aiohttp import web
from aiohttp.test_utils import RawTestServer

import bot
from bot.testing import Chat, eventually
from bot.testing.slack import SlackSimulator

HERE = Path(__file__).parent
RELEASE = Path(bot.__file__).parents[1]
FOLDER = Path("/tmp/crewline-recording")
NOON = datetime(2100, 1, 4, 12, tzinfo=UTC).timestamp()
HOOK_TOKEN = "made-up-for-the-hook"
EVENTS_SECRET = "whsec_bWFkZS11cC1mb3ItdGhlLXRlc3RzLW9ubHk="
PEOPLE = (
    *("journal", "queue", "approval", "asked", "called", "team", "schedule"),
    *("hook", "policy", "tool", "slow", "busy", "clog", "remark", "inbox", "outbox"),
    *("goal", "dispatch", "race", "merge", "drowsy"),
)
KEPT = (
    *("backup.db", "scene.json", "programs", "work", "home/.gitconfig", "home/ran"),
    *("state/crewline.db", "state/host/events", "state/host/processes", "state/worktrees"),
)


class Recorder:
    """Each piece of work has a person of its own, and so a direct chat and a session."""

    def __init__(self, chat):
        self.chat, self.gateway = chat, chat.gateway
        self.people = {name: chat.person(name) for name in PEOPLE}
        self.groups = {name: chat.group(name) for name in ("reviews", "triggers", "reports")}
        self.cards, self.facts = {}, {}
        self.holding = 0

    def configure(self):
        chat, programs = self.chat, FOLDER / "programs"
        agent = {"driver": "acp", "command": ["${PYTHON}", "-IS", programs / "agent.py"]}
        wait = 'until [ -e ~/killed ]; do sleep 0.1; done; exec "$0" "$@"'
        drowsy = agent | {"command": ["sh", "-c", wait, *agent["command"]]}
        daily = {"when": "daily at 12:01", "chat": self.groups["reports"]}
        hook = {"chat": self.groups["triggers"], "token": HOOK_TOKEN, "permissions": "auto"}
        check = "if [ -e slow ]; then until [ -e ~/upgraded ]; do sleep 0.1; done; fi"
        chat.bot["members"] += [person.id for person in self.people.values()]
        chat.settings |= {
            "timezone": "UTC",
            "max_running": 32,
            "web": {"listen": "127.0.0.1:0"},
            "alerts": {"mute": ["memory", "load", "disk"]},
            "approvals": {"remind_after": "30m", "deny_after": "1h"},
            "teams": {"wrap_up": "10m"},
            "default_agent": "ann",
            "agents": {
                "ann": agent | {"permissions": "auto"},
                "bob": agent | {"permissions": "auto"},
                "careful": agent | {"permissions": "ask"},
                "drowsy": drowsy | {"permissions": "auto"},
            },
            "workspaces": {"work": {"path": chat.workspace, "check": check}},
            "schedules": {
                "audit": daily | {"task": "hold killed; echo Audited."},
                "watch": daily
                | {"task": "tool nothing_to_report; hold killed; echo No news.", "quiet": True},
                "digest": daily | {"task": "echo Digested.", "when": "daily at 12:10"},
            },
            "events": {"log": {"url": "${EVENTS_URL}", "secret": EVENTS_SECRET}},
            "webhooks": {
                "ops": hook | {"thread_key": "id", "instruction": "hold killed; echo Triaged."}
            },
        }
        chat.add_plugin(programs / "slow.py")
        chat.add_plugin(programs / "busy.py", chat=self.groups["reports"])
        self.gateway.environ |= {"PYTHON": sys.executable, "PYTHONPATH": f"{RELEASE}:{programs}"}
        (self.gateway.home / ".gitconfig").write_text("[user]\nname = T\nemail = t@example.com\n")
        (chat.workspace / "readme").write_text("old\n")
        self.run("git", "init", "-qb", "main", "--template=")
        self.run("git", "add", ".")
        self.run("git", "commit", "-qm", "Begin")
        self.run("git", "branch", "release")
        self.run("git", "switch", "-qc", "side")
        self.run("git", "mv", "readme", "manual")
        self.run("git", "commit", "-qm", "Rename the readme")
        self.run("git", "switch", "-q", "main")
        found = self.run(sys.executable, "-P", "-c", "import bot; print(bot.__file__)")
        assert found == bot.__file__, "the bot's processes would run other code than the release"

    def run(self, *argv):
        options = {"cwd": self.chat.workspace, "env": self.gateway.environ, "text": True}
        return subprocess.check_output(argv, **options).strip()

    async def crewline(self, *arguments):
        argv = sys.executable, "-m", "bot", *arguments, "--config", self.gateway.config
        return await asyncio.to_thread(self.run, *argv)

    async def post(self, path, token, key, body):
        url = (await self.gateway.printed("web: open")).split()[-1].partition("/#")[0] + path
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key}
        async with aiohttp.request("POST", url, headers=headers, json=body) as response:
            assert response.status == 202, await response.text()
            answer = await response.json()
        return {"path": path, "token": token, "key": key, "body": body, "answer": answer}

    async def say(self, person, text, card=None):
        seen = self.cards[card or person] = await self.people[person].say(text)
        return seen

    def lines(self, name):
        file = self.gateway.home / name
        return file.read_text().splitlines() if file.exists() else []

    async def held(self, count=1):
        """Wait until so many more agents have reached their `hold`."""
        self.holding += count
        await eventually(lambda: len(self.lines("held")) == self.holding)

    async def stored(self, query, count=1):
        await eventually(lambda: len(self.gateway.select(f"1 FROM {query}")) == count)

    async def plugins(self):
        owner, busy, slow = self.chat.owner, self.people["busy"], self.people["slow"]
        await self.say("busy", "/task water the plants", "old task")
        await self.say("inbox", "/task walk the dog", "inbox task")
        pressed = await self.say("busy", "/task feed the cat", "pressed task")
        await slow.send("/deploy")
        await self.chat.member.at(self.groups["reports"]).send("SLOW-1")
        await owner.send("/plugins run slow.manual")
        for _ in range(16):
            await self.people["clog"].send("/clog")
        await self.stored("plugin_calls WHERE handler = 'clog' AND is_started", 16)
        await busy.send("/task sweep the floor")
        await pressed.click("Take it")
        await self.chat.member.at(self.groups["reports"]).send("BUG-7")
        await owner.send("/plugins run busy.manual")
        assert time.time() < NOON + 60, "busy.timed came due before its plugin was clogged"
        await self.people["remark"].ask("echo A remarkable answer.")
        await self.say("hook", 'echo "$PROMPT" # slow-hook')
        await self.say("policy", "echo ask slow-policy")
        await self.say("tool", "tool look_up")

    async def turns(self):
        await self.people["journal"].ask("echo An earlier answer.")
        await self.people["journal"].say("/rename The old title")
        await self.say("journal", "hold killed; echo From the journal.")
        await self.say("queue", "hold upgraded; echo Carried on.", "running")
        await self.say("queue", "echo Out of the queue.", "queued")
        await self.say("asked", "hold killed; echo ask make late")
        await self.say("called", "hold killed; tool look_up")
        await self.held(4)
        await self.people["approval"].say("/agent careful")
        await (await self.say("approval", "echo ask make release")).until("Waiting for approval")
        await self.chat.owner.say(f"/grant @{self.chat.stranger.id} 20 turns")

    async def team(self):
        person = self.people["team"]
        await person.say("/team add bob")
        await person.ask("echo Said before bob listened.")
        await person.ask("@bob true")
        hand_off = json.dumps({"agent": "bob", "text": 'echo "$PROMPT"'})
        await self.say("team", f"tool hand_off '{hand_off}'; hold killed; echo Over to bob.")
        await self.held()
        self.cards["handed"] = await self.chat.sees("bob · Queued")

    async def reviews(self):
        owner = self.chat.owner.at(self.groups["reviews"])
        for name, task in (("review", "echo draft > notes"), ("checked review", "touch slow")):
            await owner.send(f"/review --builder ann --reviewer bob {task}", mention=True)
            status = "running the check" if "slow" in task else "Round 2 of 3"
            self.cards[name] = await self.chat.sees(status)
        await self.held()

    async def flows(self):
        await (await self.say("merge", "/merge side --into release")).until("yours to confirm")
        await self.say("race", "/race --agents ann,bob hold killed; echo raced > entry")
        finish = json.dumps({"summary": "All there."})
        await self.people["goal"].send(f"/goal tool finish_goal '{finish}'; hold killed")
        self.cards["goal"] = await self.chat.sees("Goal:", where=self.people["goal"].chat)
        subtask = json.dumps({"agent": "bob", "task": "hold killed; echo done | tee subtask"})
        await self.people["dispatch"].say("/team add bob")
        await self.people["dispatch"].ask(f"tool dispatch '{subtask}'")
        await self.held(4)

    async def triggers(self):
        token = await self.crewline("token", "create", "ci", "--chat", self.groups["triggers"])
        first = await self.post("/api/turns", token, "one", {"text": "hold killed; echo First."})
        body = {"text": "echo Second.", "session": first["answer"]["session"]}
        self.facts["requests"] = [first, await self.post("/api/turns", token, "two", body)]
        self.facts["delivery"] = await self.post("/hooks/ops", HOOK_TOKEN, "three", {"id": 7})
        await self.held(2)

    async def schedules(self):
        await self.say("schedule", "/schedule today at 12:10 echo Once.", "once")
        await self.say("schedule", "/schedule daily at 12:10 echo Again.", "repeating")
        await asyncio.sleep(NOON + 60 - time.time())
        await self.held(2)
        await self.stored("plugin_calls WHERE handler = 'timed'", 2)

    async def traffic(self):
        """The platform stops answering, so that rows stay in the inbox and the outbox."""
        slack, person = self.chat.simulator, self.people["inbox"]
        await self.people["drowsy"].say("/agent drowsy")
        await (await self.say("drowsy", "echo Begun after the crash.")).until("Working")
        unedited = await self.say("outbox", "hold failing; echo An unsent edit.")
        await self.held()
        await self.stored("outbox WHERE state = 'pending'", 0)
        await self.crewline("backup", FOLDER / "backup.db")
        for call in ("post", "edit"):
            slack.fail(call, *["server_error"] * 1000)
        slack.fail("create_group", "hang")
        (self.gateway.home / "failing").touch()
        await unedited.reader.send("echo An unsent card.")
        await self.stored("turns WHERE prompt LIKE '%An unsent%' AND state = 'done'", 2)
        await person.send("/group echo In a new group.")
        await person.send("echo Out of the inbox.")
        await slack.edit(await person.send("echo With a typo."), "echo As edited.")
        await self.cards["inbox task"].click("Take it")
        await eventually(lambda: slack.faults_met["hang"])

    async def crash(self):
        """The gateway dies, the host works on for a while, and then it dies too."""
        host = psutil.Process(self.gateway.host_pid)
        plugins = psutil.Process(self.gateway.process.pid).children(recursive=True)
        await self.gateway.signal(signal.SIGKILL)
        (self.gateway.home / "killed").touch()

        def journal():
            files = (self.gateway.state_dir / "host/events").glob("*.json")
            return [json.loads(file.read_text())["body"]["type"] for file in files]

        await eventually(lambda: journal().count("Finished") == 12)
        await eventually(lambda: {"Asked", "Resumable", "Stepped", "ToolCall"} <= {*journal()})
        for process in (host, *host.children(recursive=True), *plugins):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        await eventually(lambda: not self.gateway.host_pid)

    def describe(self):
        """What Slack remembers, bot.yaml, and what a test needs to find each piece of work."""
        slack = self.chat.simulator.workspace
        scene = self.facts | {
            "folder": FOLDER,
            "crashed_at": time.time(),
            "settings": self.chat.settings,
            "members": self.chat.bot["members"],
            "cards": {name: card.shown.id for name, card in self.cards.items()},
            "slack": {key: getattr(slack, key) for key in ("bot", "users", "channels", "posts")},
        }
        (FOLDER / "scene.json").write_text(json.dumps(scene, indent=1, default=plain))


def plain(value):
    if dataclasses.is_dataclass(value):
        return vars(value)
    return sorted(value) if isinstance(value, set) else str(value)


def pack(target):
    with closing(sqlite3.connect(FOLDER / "state/crewline.db")) as database:
        database.execute("VACUUM")  # Closing it then takes in the write-ahead log.

    def anonymous(member):
        if "__pycache__" in member.name:
            return None
        content = (FOLDER / member.name).read_bytes() if member.isfile() else b""
        for path in (RELEASE, HERE, sys.prefix):
            assert str(path).encode() not in content, f"{member.name} holds {path}"
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        member.mtime = int(member.mtime)
        return member

    with tarfile.open(target, "w:xz") as archive:
        for name in KEPT:
            archive.add(FOLDER / name, name, filter=anonymous)


async def unavailable(request):
    return web.Response(status=503)


async def record(target):
    shutil.copytree(HERE / "programs", FOLDER / "programs")
    (FOLDER / "programs/offset").write_text(str(NOON - time.time()))
    runpy.run_path(FOLDER / "programs/sitecustomize.py")
    async with SlackSimulator() as slack, RawTestServer(unavailable) as endpoint:
        recorder = Recorder(chat := Chat(slack, FOLDER))
        chat.gateway.environ["EVENTS_URL"] = str(endpoint.make_url("/"))
        recorder.configure()
        try:
            await chat.start(as_process=True)
            await recorder.plugins()
            await recorder.turns()
            await recorder.reviews()
            await recorder.flows()
            await recorder.team()
            await recorder.triggers()
            await recorder.schedules()
            await recorder.traffic()
            await recorder.crash()
        finally:
            await chat.gateway.aclose()
        recorder.describe()
    pack(target)


if __name__ == "__main__":
    FOLDER.mkdir()
    try:
        asyncio.run(record(HERE / f"{sys.argv[1]}.tar.xz"))
    finally:
        shutil.rmtree(FOLDER)
