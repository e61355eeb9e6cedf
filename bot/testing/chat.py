"""A scenario's cast: people who write and click, and the bot's messages as they see them."""

import signal
import sys
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bot.testing.gateway import Gateway
from bot.testing.platform import Shown, Simulator, Stage
from bot.testing.web import WebVisitor

ENDINGS = ("Done", "Failed", "Stopped", "Interrupted", "Withdrawn", "Added to")


class Chat:
    """One bot on one platform. Unless told otherwise, its agent is `sh`, which asks nobody."""

    def __init__(self, stage: Stage, folder: Path) -> None:
        self.stage = stage
        self.gateway = Gateway(folder)
        self.workspace = folder / "work"
        self.workspace.mkdir()
        shell = {"driver": "command", "command": ["sh"], "permissions": "auto", "sandbox": False}
        self.settings: dict[str, Any] = {
            "agents": {"sh": shell},
            "workspaces": {"work": {"path": self.workspace}},
            "alerts": {"mute": "all"},
            "cards": {"quiet_for": 0, "mention_after": "1h"},
            "approvals": {"remind_after": "1h"},
        }
        """bot.yaml, less this bot's section. Changes count from the next start."""
        self.owner, self.member = self.person("owner"), self.person("member")
        self.stranger = self.person("stranger")
        self.bot: dict[str, Any] = {"listen": "127.0.0.1:0"}
        """This bot's section of bot.yaml."""
        if isinstance(stage, Simulator):
            self.bot = {**stage.settings(), "owners": [self.owner.id], "members": [self.member.id]}
            self.bot["rate_limits"] = False
        self.is_started = False

    @property
    def simulator(self) -> Simulator:
        assert isinstance(self.stage, Simulator), "the web chat has one user and no groups"
        return self.stage

    def person(self, name: str) -> "Actor":
        return self.actor(self.stage.person(name))

    def actor(self, person: str) -> "Actor":
        return Actor(self, person, self.stage.direct_chat(person))

    def group(self, name: str = "team") -> str:
        return self.simulator.group(name, [self.owner.id, self.member.id, self.stranger.id])

    def add_plugin(self, source: str | Path, /, **settings: Any) -> None:
        """A file or an installed package's plugin, by the name that a list in bot.yaml gives it."""
        is_file = isinstance(source, Path) or source.endswith(".py")
        section = {"file": Path(source).absolute()} if is_file else {"package": source}
        plugins = self.settings.setdefault("plugins", {})
        plugins[Path(source).stem] = {**section, "settings": settings}

    def use_puppet(self) -> None:
        """Make the agent one that gets context and tools, and needs no model: see `puppet`."""
        command = [sys.executable, "-I", Path(__file__).with_name("puppet.py")]
        puppet = {"driver": "acp", "command": command, "sandbox": False}
        self.settings["agents"] = {"puppet": puppet}

    async def run_job(self, name: str) -> "Seen":
        """Run `PLUGIN.JOB` now. Returns the bot's word on how it ended."""
        before, plugin = len(self.stage.shown), name.partition(".")[0]
        await self.owner.send(f"/plugins run {name}")
        signs = f"`{name}` has run", f"plugin {plugin} ", "no such job", "last run has not ended"

        def said() -> list[Shown]:
            new = (shown for shown in self.stage.shown[before:] if shown.chat == self.owner.chat)
            return [
                shown
                for shown in new
                if any(sign in shown.text.replace("\\", "") for sign in signs)
            ]

        return Seen(self.owner, (await self.stage.until(said))[0])

    async def start(self, *, as_process: bool = False, argv: Sequence[str | Path] = ()) -> None:
        """The first message starts the gateway if nothing else has."""
        self.is_started = True
        is_web = isinstance(self.stage, WebVisitor)
        bots = {"web": self.bot} if is_web else {"web": False, "bots": {"team": self.bot}}
        self.gateway.configure({**bots, **self.settings})
        await (self.gateway.spawn(argv) if as_process or argv else self.gateway.start())
        await self.until_connected()

    async def until_connected(self) -> None:
        if isinstance(self.stage, WebVisitor):
            await self.stage.open((await self.gateway.printed("web: open")).split()[-1])
        else:
            await self.gateway.printed("team: connected")

    async def restart(self) -> None:
        """Only the gateway: the host works on."""
        await self.gateway.stop("gateway")
        await self.start()

    async def kill(self) -> None:
        """SIGKILL for the gateway: at once, or between posts where one in flight would repeat."""
        if not (self.stage.finds_posts and self.stage.finds_posts_after_a_kill):
            await self.gateway.freeze_between_posts()
        await self.gateway.signal(signal.SIGKILL)

    def spelled(self, text: str) -> str:
        """A text with each slash replaced by what commands begin with on this platform."""
        return text.replace("/", self.stage.command_prefix)

    def having(self, text: str) -> list[Shown]:
        return [shown for shown in self.stage.shown if text in shown.text]

    async def sees(self, text: str, *, where: str | None = None) -> "Seen":
        """The first of the bot's messages to hold this text, once there is one."""

        def matches() -> list[Shown]:
            return [shown for shown in self.having(text) if where in (None, shown.chat)]

        return Seen(self.owner, (await self.stage.until(matches))[0])

    async def ignores(self, sending: Awaitable[object]) -> bool:
        """Whether the bot says nothing to this. Its answer to something later proves it."""
        before = len(self.stage.shown)
        await sending
        await self.owner.send("/whoami")
        await self.stage.until(lambda: any("You are" in m.text for m in self.stage.shown[before:]))
        return len(self.stage.shown) == before + 1

    async def file(self, name: str) -> bytes:
        def files() -> list[bytes]:
            return [shown.files[name] for shown in self.stage.shown if name in shown.files]

        return (await self.stage.until(files))[0]


@dataclass(frozen=True, slots=True)
class Actor:
    """A person in one chat or thread: their direct messages with the bot, unless moved by `at`."""

    scene: Chat
    id: str
    chat: str
    thread: str | None = None

    def at(self, chat: str, thread: str | None = None) -> "Actor":
        return replace(self, chat=chat, thread=thread)

    async def send(
        self, text: str, *, mention: bool = False, files: Sequence[tuple[str, bytes]] = ()
    ) -> str:
        """Returns the message's id as soon as it is acknowledged."""
        if not self.scene.is_started:
            await self.scene.start()
        return await self.scene.stage.send(
            self.id, self.chat, text, thread=self.thread, mention=mention, files=files
        )

    async def say(
        self, text: str, *, mention: bool = False, files: Sequence[tuple[str, bytes]] = ()
    ) -> "Seen":
        """Returns the bot's next message in this chat, after those that were on their way."""
        stage = self.scene.stage
        if self.scene.is_started:
            await self.scene.gateway.until_posted(self.chat, self.id)
            if isinstance(stage, WebVisitor):
                await stage.until_shown(self.chat)
        before = len(stage.shown)
        await self.send(text, mention=mention, files=files)
        new = await stage.until(lambda: [m for m in stage.shown[before:] if m.chat == self.chat])
        return Seen(self, new[0])

    async def read(self, command: str) -> str:
        """All of a reply that may take several messages. The answer to a later command ends it."""
        stage = self.scene.stage
        first = stage.shown.index((await self.say(command)).shown)
        await self.send("/whoami")
        await stage.until(lambda: "You are" in stage.shown[-1].text)
        return "\n".join(shown.text for shown in stage.shown[first:-1])

    async def ask(self, text: str, *, mention: bool = False) -> "Seen":
        """Returns the card of the turn that this starts, once the turn has ended."""
        return await (await self.say(text, mention=mention)).until_done()


@dataclass(frozen=True, slots=True)
class Seen:
    """One of the bot's messages, kept up to date."""

    reader: Actor
    shown: Shown

    @property
    def text(self) -> str:
        return self.shown.text

    @property
    def buttons(self) -> list[str]:
        return self.shown.buttons

    def __contains__(self, text: str) -> bool:
        return text in self.text

    async def until(self, text: str) -> "Seen":
        await self.reader.scene.stage.until(lambda: text in self.text)
        return self

    async def until_done(self) -> "Seen":
        def has_ended() -> bool:
            return any(ending in self.text.partition("\n")[0] for ending in ENDINGS)

        await self.reader.scene.stage.until(has_ended)
        return self

    async def click(self, label: str, *, by: Actor | None = None) -> "Seen":
        """Wait for the button, and press it."""
        stage = self.reader.scene.stage
        await stage.until(lambda: label in self.buttons)
        await stage.click((by or self.reader).id, self.shown, label)
        return self
