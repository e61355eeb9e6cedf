"""The person at the web chat, using the same HTTP API as the page."""

import asyncio
import io
import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

import aiohttp

from bot.testing.platform import PATIENCE, NotAcknowledged, Room, Shown, Stage
from connectors.web.settings import SOLE_USER

Json = dict[str, Any]


@dataclass(kw_only=True)
class _Seen:
    shown: Shown
    card: Json | None = None
    version: int = -1
    actions: dict[str, str] = field(default_factory=dict)
    """The latest action behind each label that the message has ever had."""


@dataclass(frozen=True, kw_only=True)
class _Written:
    chat: str
    text: str
    files: Sequence[tuple[str, bytes]]


class WebVisitor(Stage):
    """Like the page, it may miss a card's passing states, but never its last one."""

    platform = "web"

    def __init__(self) -> None:
        super().__init__()
        self._url = ""
        self._seen: dict[tuple[str, str], _Seen] = {}
        self._written: dict[str, _Written] = {}
        self._following: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(force_close=True),
            timeout=aiohttp.ClientTimeout(total=None, sock_read=PATIENCE),
            raise_for_status=True,
            read_bufsize=2**24,  # a whole card is one line of the stream
        )
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            await self._stop_following()
        finally:
            await self._http.close()

    async def open(self, link: str) -> None:
        """Open the printed link, after each start of the gateway. Returns once caught up."""
        await self._stop_following()
        origin, _, token = link.partition("/#token=")
        self._url = f"{origin}/api/chats"
        self._http.headers.update({"Authorization": f"Bearer {token}", "Origin": origin})
        stream = await self._http.get(f"{self._url}/events")
        try:
            await self._catch_up(json.loads(await stream.content.readline())["chats"])
        except BaseException:
            stream.close()
            raise
        self._following = asyncio.create_task(self._follow(stream))
        self._following.add_done_callback(lambda _: stream.close())

    async def until_shown(self, chat: str) -> None:
        """Wait until the stream has brought every message that the bot has posted to a chat."""
        with suppress(aiohttp.ClientError):
            page = json.loads(await self._call("GET", f"{self._url}/{chat}/messages"))
            posted = {(chat, it["id"]) for it in page["messages"] if it["author"] == "bot"}
            await self.until(lambda: posted <= self._seen.keys())

    def person(self, name: str) -> str:
        return SOLE_USER

    def direct_chat(self, person: str) -> str:
        return "direct"

    async def send(
        self,
        sender: str,
        chat: str,
        text: str,
        *,
        thread: str | None = None,
        mention: bool = False,
        files: Sequence[tuple[str, bytes]] = (),
    ) -> str:
        """The web chat has no threads and needs no mention, so both are ignored."""
        message = uuid.uuid4().hex
        self._written[message] = _Written(chat=chat, text=text, files=files)
        await self.redeliver(message)
        return message

    async def redeliver(self, message: str) -> None:
        written = self._written[message]
        url = f"{self._url}/{written.chat}"
        files: list[Json] = []
        with _acknowledged(message):
            for number, (name, content) in enumerate(written.files):
                file = f"{message}-{number}"
                await self._call("PUT", f"{url}/files/{file}", data=io.BytesIO(content))
                files.append({"id": file, "name": name})
            body = {"id": message, "text": written.text, "files": files}
            await self._call("POST", f"{url}/messages", json=body)

    async def click(self, sender: str, message: Shown, label: str) -> None:
        action = self._seen[message.chat, message.id].actions[label]
        body = {"id": uuid.uuid4().hex, "message": message.id, "action": action}
        with _acknowledged(body["id"]):
            await self._call("POST", f"{self._url}/{message.chat}/clicks", json=body)

    async def _call(self, method: str, url: str, **options: Any) -> bytes:
        async with self._http.request(method, url, **options) as response:
            return await response.read()

    async def _catch_up(self, chats: list[Json]) -> None:
        for seen in self._seen.values():
            seen.version = -1
        messages = []
        for chat in reversed(chats):
            self._see_chat(chat)
            messages += await self._history(chat["id"])
        for key in self._seen.keys() - {(message["chat"], message["id"]) for message in messages}:
            self._see_removal(key)
        for message in sorted(messages, key=lambda message: message["time"]):
            await self._see_message(message)

    async def _history(self, chat: str) -> list[Json]:
        url = f"{self._url}/{chat}/messages"
        page = json.loads(await self._call("GET", url))
        messages: list[Json] = page["messages"]
        while page["has_older"]:
            page = json.loads(await self._call("GET", url, params={"before": messages[0]["id"]}))
            messages = page["messages"] + messages
        return messages

    async def _follow(self, stream: aiohttp.ClientResponse) -> None:
        # The gateway may be killed at any moment, even in the middle of a line.
        with suppress(aiohttp.ClientConnectionError, aiohttp.ClientPayloadError):
            while (line := await stream.content.readline()).endswith(b"\n"):
                event = json.loads(line)
                if event["type"] == "chat":
                    self._see_chat(event["chat"])
                elif event["type"] == "message":
                    await self._see_message(event["message"])
                elif event["type"] == "removed":
                    self._see_removal((event["message"]["chat"], event["message"]["id"]))

    async def _stop_following(self) -> None:
        if following := self._following:
            self._following = None
            following.cancel()
            await asyncio.wait([following])
            if not following.cancelled():
                following.result()

    def _see_removal(self, key: tuple[str, str]) -> None:
        if seen := self._seen.get(key):
            seen.shown.delete()
            self.changed()

    def _see_chat(self, chat: Json) -> None:
        if not chat["is_group"]:
            return
        room = next((room for room in self.rooms if room.id == chat["id"]), None)
        if room is None:
            room = Room(id=chat["id"], name="", people={SOLE_USER})
            self.rooms.append(room)
        room.name, room.is_archived = chat["title"], chat["is_archived"]
        self.changed()

    async def _see_message(self, message: Json) -> None:
        if message["reaction"]:
            self.reactions[message["id"]] = [message["reaction"]]
            self.changed()
        if message["author"] != "bot":
            return
        key = (message["chat"], message["id"])
        if key not in self._seen:
            shown = Shown(id=message["id"], chat=message["chat"])
            for file in message["files"]:
                url = f"{self._url}/{shown.chat}/files/{file['id']}"
                shown.files[file["name"]] = await self._call("GET", url)
            self._seen[key] = _Seen(shown=shown)
            self.shown.append(shown)
        seen = self._seen[key]
        if message["version"] > seen.version:
            seen.version = message["version"]
            if message["card"] != seen.card:
                _show_card(seen, message["card"])
        self.changed()


def _show_card(seen: _Seen, card: Json) -> None:
    seen.card = card
    seen.actions |= {button["label"]: button["action"] for button in card["buttons"]}
    shown = seen.shown
    shown.text = "\n".join(filter(None, _words(card)))
    shown.buttons = [button["label"] for button in card["buttons"]]
    shown.mentions = {
        part["id"] for note in card["notes"] for part in note if not isinstance(part, str)
    }
    shown.history.append(shown.text)


def _words(card: Json) -> Iterator[str]:
    if status := card["status"]:
        yield status["label"]
    yield from (step["title"] for step in card["steps"])
    yield card["text"]
    if quote := card["quote"]:
        yield from (quote["title"], quote["body"])
    for note in card["notes"]:
        yield "".join(part if isinstance(part, str) else f"@{part['id']}" for part in note)
    yield card["footer"]


@contextmanager
def _acknowledged(event: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, TimeoutError) as error:
        raise NotAcknowledged(event) from error
