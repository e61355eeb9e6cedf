"""Unpacks a recording, and starts today's gateway on it."""

import asyncio
import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from pathlib import Path

import aiohttp
import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.testing import Chat, Seen, Shown
from bot.testing.platform import Room
from bot.testing.slack import SlackSimulator
from bot.testing.slack.workspace import Channel, Post, User

RECORDINGS = sorted(Path(__file__).parent.glob("*.tar.xz"))
LATCHES = "killed", "failing", "upgraded"
DATABASES = "state/crewline.db", "backup.db"


class Upgrade:
    """A recorded bot in a new folder, with its Slack workspace and an endpoint for its events."""

    def __init__(self, recording, slack, folder, patch):
        self.folder, self.events = folder, []
        self._patch = patch
        self.chat = chat = Chat(slack, folder)
        with tarfile.open(recording) as archive:
            archive.extractall(folder, filter="data")
        relocate(folder, json.loads((folder / "scene.json").read_text())["folder"])
        shutil.copy(folder / "state/crewline.db", folder / "recorded.db")
        self.scene = json.loads((folder / "scene.json").read_text())
        remember(slack, self.scene["slack"])
        self._recorded = len(slack.shown)
        chat.settings, chat.bot["members"] = self.scene["settings"], self.scene["members"]
        chat.gateway.environ |= {"PYTHON": sys.executable, "PYTHONPATH": str(folder / "programs")}
        # The recorded bot has members, so its sessions move into the sandbox.
        mounts = [folder / "programs", sys.prefix, sys.base_prefix, "~/ran:rw"]
        for agent in chat.settings["agents"].values():
            agent["mounts"] = [*mounts, *(f"~/{latch}" for latch in LATCHES)]
        chat.gateway.configure({"bots": {"team": chat.bot}, **chat.settings})
        for latch in LATCHES:
            (chat.gateway.home / latch).touch()
        self._ran = len(self._lines())

    def come_back(self, seconds):
        """Set the clock of Slack and of the bot's processes to so long after the crash."""
        real, real_ns = time.time, time.time_ns
        offset = self.scene["crashed_at"] + seconds - real()
        (self.folder / "programs/offset").write_text(str(offset))
        self._patch.setattr(time, "time", lambda: real() + offset)
        self._patch.setattr(time, "time_ns", lambda: real_ns() + int(offset * 10**9))

    def card(self, name):
        """A message that the release posted, as the owner sees it now."""
        post = self.chat.simulator.workspace.posts[self.scene["cards"][name]]
        return Seen(self.chat.owner, post.shown)

    def posted(self, text=""):
        """The messages with this text that were posted after the upgrade."""
        return [post for post in self.chat.stage.shown[self._recorded :] if text in post.text]

    async def posts(self, text, *, to=None):
        """The first of those, once there is one. `to` names the person whose chat it is in."""
        chat = to and self.chat.person(to).chat

        def matches():
            return [shown for shown in self.posted(text) if chat in (None, shown.chat)]

        return Seen(self.chat.owner, (await self.chat.stage.until(matches))[0])

    def ran(self, text=""):
        """The scripts and slow handlers with this text that were begun after the upgrade."""
        return [line for line in self._lines()[self._ran :] if text in line]

    def errors(self):
        """What the gateway has logged of work that broke, which no chat may ever show."""
        signs = " ERROR ", "Traceback", "Trying again"
        return [line for line in self.chat.gateway.lines if any(sign in line for sign in signs)]

    def recorded(self, query):
        """Ask the database as the release left it. `query` is what follows SELECT."""
        with closing(sqlite3.connect(self.folder / "recorded.db")) as database:
            return database.execute(f"SELECT {query}").fetchall()

    def git(self, *arguments):
        return self._run("git", *arguments)

    async def crewline(self, *arguments):
        argv = sys.executable, "-m", "bot", *arguments, "--config", self.chat.gateway.config
        return await asyncio.to_thread(self._run, *argv)

    async def repeat(self, request, **changes):
        """Make a recorded HTTP request again. Returns the answer's status and its JSON."""
        request = request | changes
        origin = (await self.chat.gateway.printed("web: open")).split()[-1].partition("/#")[0]
        headers = {"Authorization": f"Bearer {request['token']}", "Idempotency-Key": request["key"]}
        url, body = origin + request["path"], request["body"]
        async with aiohttp.request("POST", url, headers=headers, json=body) as response:
            return response.status, await response.json()

    def _run(self, *argv):
        options = {"cwd": self.chat.workspace, "env": self.chat.gateway.environ, "text": True}
        return subprocess.check_output(argv, **options).strip()

    def _lines(self):
        return (self.chat.gateway.home / "ran").read_text().splitlines()


def relocate(folder, old):
    """Put `folder` in place of the recording's own, in each file and each stored value."""
    old, new = old.encode(), bytes(folder)
    databases = [folder / name for name in DATABASES]
    for file in folder.rglob("*"):
        if file.is_file() and file not in databases and old in (content := file.read_bytes()):
            file.write_bytes(content.replace(old, new))
    columns = """
        SELECT t.name, c.name, iif(c.type = 'BLOB', 'BLOB', 'TEXT')
        FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'
    """
    for file in databases:
        with closing(sqlite3.connect(file)) as database, database:
            for table, column, kind in database.execute(columns).fetchall():
                value = f'CAST(replace("{column}", ?1, ?2) AS {kind})'
                update = f'UPDATE {table} SET "{column}" = {value} WHERE instr("{column}", ?1)'
                database.execute(update, (old, new))


def remember(slack, recorded):
    """Give a new simulator the people, the chats and the messages of the recorded one."""
    workspace = slack.workspace
    workspace.bot = User(**recorded["bot"])
    workspace.team = workspace.bot.team
    workspace.users = {key: User(**user) for key, user in recorded["users"].items()}
    for key, channel in recorded["channels"].items():
        room = Room(**channel["room"] | {"people": set(channel["room"]["people"])})
        workspace.channels[key] = Channel(**channel | {"room": room})
    for key, post in recorded["posts"].items():
        slack.shown.append(shown := Shown(**post["shown"]))
        workspace.posts[key] = Post(shown=shown, buttons=post["buttons"])


@pytest_asyncio.fixture(
    scope="class", loop_scope="class", params=RECORDINGS, ids=lambda file: file.name.split(".")[0]
)
async def upgrade(request, tmp_path_factory):
    """The tests of a class share one, because a start sets all of the recorded work going."""

    async def receive(event):
        upgrade.events.append(await event.json())
        return web.Response()

    async with SlackSimulator() as slack, RawTestServer(receive) as endpoint:
        with pytest.MonkeyPatch.context() as patch:
            upgrade = Upgrade(request.param, slack, tmp_path_factory.mktemp("upgrade"), patch)
            upgrade.chat.gateway.environ["EVENTS_URL"] = str(endpoint.make_url("/"))
            try:
                await request.cls.start(upgrade)
                yield upgrade
            finally:
                await upgrade.chat.gateway.aclose()
    assert not slack.refusals, "the bot broke one of the platform's rules"
    assert not upgrade.errors()
