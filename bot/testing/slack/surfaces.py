"""The places beside a chat's messages: ephemeral messages, agent sessions and the Home tab."""

import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from aiohttp import web

from bot.testing.platform import Shown, Simulator
from bot.testing.slack import blocks
from bot.testing.slack.workspace import Json, SlackError, Workspace

MAX_RESPONSES = 5
MAX_TITLE = 200
_STATUSES = "processing", "active", "suspended", "closed"


@dataclass(kw_only=True)
class AgentSession:
    title: str
    initiator: str | None
    statuses: list[str] = field(default_factory=list)
    """Each status that it has been given. The last is the one that shows."""


@dataclass(kw_only=True)
class _ResponseUrl:
    chat: str
    person: str
    uses: int = 0


class Surfaces:
    def __init__(self, stage: Simulator, workspace: Workspace) -> None:
        self.is_agent = False
        """Whether the app's settings declare it an agent."""
        self.agent_sessions: dict[str, AgentSession] = {}
        """By thread."""
        self.refused_sessions = 0
        self.homes: dict[str, str] = {}
        """The text of each person's Home tab."""
        self.responses: list[Shown] = []
        """The messages that came through a `response_url`."""
        self.by_name: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "agents.sessions.rename": self._rename,
            "agents.sessions.setStatus": self._set_status,
            "chat.postEphemeral": self._post_ephemeral,
            "views.publish": self._publish,
        }
        self._stage = stage
        self._workspace = workspace
        self._urls: dict[str, _ResponseUrl] = {}

    def response_url(self, person: str, chat: str) -> str:
        self._urls[secret := secrets.token_hex(12)] = _ResponseUrl(chat=chat, person=person)
        return f"{self._stage.url}/respond/{secret}"

    async def respond(self, request: web.Request) -> web.Response:
        if "Authorization" in request.headers:
            self._stage.refusals.append("response_url: it was sent a token")
        url, body = self._urls[request.match_info["secret"]], await request.json()
        url.uses += 1
        if url.uses > MAX_RESPONSES:
            raise web.HTTPNotFound(text="used_url")
        shown = self._show(url.chat, None, body)
        shown.only_for = None if body.get("response_type") == "in_channel" else url.person
        self.responses.append(shown)
        self._stage.changed()
        return web.Response(text="ok")

    async def _post_ephemeral(self, arguments: Json) -> Json:
        channel, thread = self._workspace.joined(arguments["channel"]), arguments.get("thread_ts")
        if arguments["user"] not in channel.room.people:
            raise SlackError("user_not_in_channel")
        has_replies = any(one.get("thread_ts") == thread for one in channel.messages.values())
        if thread and not has_replies:
            self._stage.refusals.append("chat.postEphemeral: nobody sees it in an empty thread")
        shown = self._show(channel.room.id, thread, arguments)
        shown.only_for = arguments["user"]
        return {"message_ts": shown.id}

    def _show(self, chat: str, thread: str | None, content: Json) -> Shown:
        text = "\n".join(blocks.view(content.get("blocks", []), content.get("text", "")).lines)
        shown = Shown(id=self._workspace.timestamp(), chat=chat, thread=thread, text=text)
        shown.history.append(text)
        self._stage.shown.append(shown)
        return shown

    async def _set_status(self, arguments: Json) -> Json:
        thread, status = self._thread(arguments), arguments["status"]
        if status not in _STATUSES or len(title := arguments.get("title", "")) > MAX_TITLE:
            raise SlackError("invalid_arguments")
        new = AgentSession(title=title, initiator=arguments.get("initiator_user_id"))
        session = self.agent_sessions.setdefault(thread, new)
        session.statuses.append(status)
        return {"status": status, "title": session.title}

    async def _rename(self, arguments: Json) -> Json:
        if not (session := self.agent_sessions.get(self._thread(arguments))):
            raise SlackError("session_not_found")
        if not re.fullmatch(f".{{1,{MAX_TITLE}}}", arguments["title"]):
            raise SlackError("invalid_arguments")
        session.title = arguments["title"]
        return {}

    def _thread(self, arguments: Json) -> str:
        if not self.is_agent:
            self.refused_sessions += 1
            raise SlackError("feature_disabled")
        if not (thread := arguments.get("thread_ts")):
            raise SlackError("thread_ts_required")
        self._workspace.joined(arguments["channel_id"])
        return str(thread)

    async def _publish(self, arguments: Json) -> Json:
        view = arguments["view"]
        if view["type"] != "home" or any(block["type"] == "markdown" for block in view["blocks"]):
            raise SlackError("invalid_arguments", "a Home tab takes no markdown block")
        self.homes[arguments["user_id"]] = "\n".join(blocks.view(view["blocks"], "").lines)
        return {"view": view}
