"""The Web API methods, each from its arguments to its answer. They raise `SlackError`."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import quote

from bot.testing.platform import Shown, Simulator
from bot.testing.slack import blocks
from bot.testing.slack.conversations import Conversations
from bot.testing.slack.sockets import SocketMode
from bot.testing.slack.workspace import Channel, File, Json, Post, SlackError, Workspace

MAX_POST_TEXT = 40_000
MAX_UPDATE_TEXT = 4_000

_FILE = {
    "mimetype": "application/octet-stream",
    "filetype": "binary",
    "pretty_type": "Binary",
    "mode": "hosted",
    "created": 0,
    "timestamp": 0,
    "external_type": "",
    "username": "",
    "channels": [],
    "groups": [],
    "media_display_type": "unknown",
    **dict.fromkeys(("editable", "is_external", "is_public", "public_url_shared"), False),
    **dict.fromkeys(("display_as_bot", "has_rich_preview", "is_starred"), False),
    "permalink_public": "",
    "file_access": "visible",
}
_CANVAS = {"mimetype": "application/vnd.slack-docs", "filetype": "quip", "mode": "quip"}


class Methods:
    def __init__(self, stage: Simulator, workspace: Workspace, sockets: SocketMode) -> None:
        self._stage = stage
        self._workspace = workspace
        self._sockets = sockets
        self.by_name: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "apps.connections.open": self._open_connection,
            "assistant.threads.setStatus": self._set_status,
            "auth.test": self._identify,
            "bots.info": self._bot_info,
            "chat.getPermalink": self._permalink,
            "chat.delete": self._delete,
            "chat.postMessage": self._post,
            "chat.update": self._update,
            **Conversations(stage, workspace, sockets).by_name,
            "files.completeUploadExternal": self._complete_upload,
            "files.delete": self._delete_file,
            "files.getUploadURLExternal": self._begin_upload,
            "files.info": self._file_info,
            "reactions.add": self._react,
            "reactions.remove": self._unreact,
            "usergroups.users.list": self._user_group,
            "users.info": self._user_info,
            "users.lookupByEmail": self._look_up,
        }

    def describe(self, file: File) -> Json:
        name = quote(file.name.replace("/", "_"), errors="replace")
        url = f"{self._stage.url}/files-pri/{file.id}/{name}"
        return {
            "id": file.id,
            "name": file.name,
            "title": file.name,
            "size": file.size,
            **dict.fromkeys(("url_private", "url_private_download", "permalink"), url),
            **_FILE,
            **(_CANVAS if file.is_canvas else {}),
        }

    async def _open_connection(self, _: Json) -> Json:
        return {"url": self._sockets.new_url()}

    async def _identify(self, _: Json) -> Json:
        bot = self._workspace.bot
        us = {"team_id": bot.team, "user": bot.name, "user_id": bot.id, "bot_id": bot.bot_id}
        return us | ({"enterprise_id": grid} if (grid := self._workspace.enterprise) else {})

    async def _bot_info(self, arguments: Json) -> Json:
        if arguments["bot"] != (bot := self._workspace.bot).bot_id:
            raise SlackError("bot_not_found")
        return {"bot": {"id": bot.bot_id, "app_id": self._workspace.app, "user_id": bot.id}}

    async def _post(self, arguments: Json) -> Json:
        if arguments["channel"] in self._workspace.users:
            channel = self._workspace.direct(arguments["channel"])
        else:
            channel = self._workspace.writable(arguments["channel"])
        _require_open(channel, arguments.get("thread_ts"))
        content = _content(arguments)
        view = self._view(content["blocks"], content["text"][:MAX_POST_TEXT])
        metadata = _structure(arguments.get("metadata", {}))
        if re.fullmatch(r"[\w-]+", metadata.get("event_type", "")):
            content["metadata"] = metadata
        message = await self._publish(channel, arguments.get("thread_ts"), content, view)
        return {"channel": channel.room.id, "ts": message["ts"], "message": message}

    async def _update(self, arguments: Json) -> Json:
        channel, ts = self._workspace.writable(arguments["channel"]), arguments["ts"]
        if ts not in channel.messages:
            raise SlackError("message_not_found")
        if ts not in self._workspace.posts:
            raise SlackError("cant_update_message")
        previous, content = channel.messages[ts], _content(arguments)
        if len(content["text"]) > MAX_UPDATE_TEXT:
            raise SlackError("msg_too_long")
        _show(self._workspace.posts[ts], self._view(content["blocks"], content["text"]))
        message = channel.messages[ts] = previous | content
        change = {"subtype": "message_changed", "message": message, "previous_message": previous}
        await self._echo(channel, change | {"type": "message", "ts": self._workspace.timestamp()})
        told = {field: message[field] for field in ("type", "user", "bot_id", "text", "blocks")}
        return {"channel": channel.room.id, "ts": ts, "text": message["text"], "message": told}

    def _view(self, content: list[Json], text: str) -> blocks.View:
        if not self._workspace.takes_plans and any(b.get("type") == "plan" for b in content):
            raise SlackError("invalid_blocks", "unsupported block type plan")
        return blocks.view(content, text)

    async def _permalink(self, arguments: Json) -> Json:
        chat, ts = arguments["channel"], arguments["message_ts"]
        if ts not in self._workspace.visible(chat).messages:
            raise SlackError("message_not_found")
        link = f"https://example.slack.com/archives/{chat}/p{ts.replace('.', '')}"
        return {"channel": chat, "permalink": link}

    async def _delete(self, arguments: Json) -> Json:
        channel, ts = self._workspace.writable(arguments["channel"]), arguments["ts"]
        if ts not in channel.messages:
            raise SlackError("message_not_found")
        if ts not in self._workspace.posts:
            raise SlackError("cant_delete_message")
        self._workspace.posts[ts].shown.delete()
        change = {"deleted_ts": ts, "previous_message": channel.messages.pop(ts)}
        event = {"type": "message", "subtype": "message_deleted", "ts": self._workspace.timestamp()}
        await self._echo(channel, event | change)
        return {"channel": channel.room.id, "ts": ts}

    async def _delete_file(self, arguments: Json) -> Json:
        del self._workspace.files[self._file(arguments["file"]).id]
        return {}

    async def _set_status(self, arguments: Json) -> Json:
        channel, thread = self._workspace.writable(arguments["channel_id"]), arguments["thread_ts"]
        if thread not in channel.messages:
            raise SlackError("invalid_thread_ts")
        channel.status_lines[thread] = arguments["status"]
        return {}

    async def _react(self, arguments: Json) -> Json:
        if arguments["name"] in (shown := self._reactions(arguments)):
            raise SlackError("already_reacted")
        shown.append(arguments["name"])
        return {}

    async def _unreact(self, arguments: Json) -> Json:
        if arguments["name"] not in (shown := self._reactions(arguments)):
            raise SlackError("no_reaction")
        shown.remove(arguments["name"])
        return {}

    def _reactions(self, arguments: Json) -> list[str]:
        if arguments["timestamp"] not in self._workspace.writable(arguments["channel"]).messages:
            raise SlackError("message_not_found")
        return self._stage.reactions.setdefault(arguments["timestamp"], [])

    async def _user_group(self, arguments: Json) -> Json:
        if arguments["usergroup"] not in self._workspace.user_groups:
            raise SlackError("no_such_subteam")
        return {"users": self._workspace.user_groups[arguments["usergroup"]]}

    async def _user_info(self, arguments: Json) -> Json:
        if (user := self._workspace.users.get(arguments["user"])) is None:
            raise SlackError("user_not_found")
        zone = {"tz": self._stage.zones[user.id]} if user.id in self._stage.zones else {}
        grid = {"enterprise_user": {"enterprise_id": user.enterprise}} if user.enterprise else {}
        who = {"id": user.id, "team_id": user.team, "is_bot": bool(user.bot_id), **grid}
        who |= {"real_name": user.name, "is_restricted": user.is_restricted}
        profile = {"display_name": ""}
        is_colleague = user.team == self._workspace.team and not user.bot_id
        if is_colleague and "users:read.email" not in self._workspace.withheld.values():
            profile["email"] = f"{user.name}@example.com".lower()
        return {"user": who | {"profile": profile, **zone}}

    async def _look_up(self, arguments: Json) -> Json:
        for user in self._workspace.users.values():
            is_colleague = user.team == self._workspace.team and not user.bot_id
            if is_colleague and f"{user.name}@example.com".lower() == arguments["email"].lower():
                return {"user": {"id": user.id, "name": user.name, "deleted": False}}
        raise SlackError("users_not_found")

    async def _begin_upload(self, arguments: Json) -> Json:
        if int(arguments["length"]) < 1:
            raise SlackError("invalid_arguments", "length must be at least 1")
        file = self._workspace.file(arguments["filename"], int(arguments["length"]))
        return {"file_id": file.id, "upload_url": f"{self._stage.url}/upload/{file.id}"}

    async def _complete_upload(self, arguments: Json) -> Json:
        channel = self._workspace.writable(arguments["channel_id"])
        _require_open(channel, arguments.get("thread_ts"))
        files = [self._file(upload["id"]) for upload in _structure(arguments["files"])]
        if any(file.content is None or file.channel for file in files):
            raise SlackError("file_not_found", "it was never uploaded, or is already shared")
        for file in files:
            file.channel = channel.room.id
        content = {"subtype": "file_share", "text": "", "files": list(map(self.describe, files))}
        await self._publish(channel, arguments.get("thread_ts"), content, blocks.View(), files)
        return {"files": content["files"]}

    async def _file_info(self, arguments: Json) -> Json:
        file = self._file(arguments["file"])
        sharing = [
            {"ts": ts}
            for ts, message in (
                self._workspace.visible(file.channel).messages if file.channel else {}
            ).items()
            if any(shared["id"] == file.id for shared in message.get("files", ()))
        ]
        shares: Json = {"private": {file.channel: sharing}} if file.channel else {}
        return {"file": self.describe(file) | {"shares": shares}}

    async def _publish(
        self,
        channel: Channel,
        thread: str | None,
        content: Json,
        view: blocks.View,
        files: Sequence[File] = (),
    ) -> Json:
        bot, ts = self._workspace.bot, self._workspace.timestamp()
        message = content | {"type": "message", "ts": ts, "user": bot.id, "bot_id": bot.bot_id}
        # Slack puts a reply to a reply in the same thread, and one to nothing in the channel.
        if parent := channel.messages.get(thread or ""):
            message["thread_ts"] = parent.get("thread_ts", thread)
            channel.status_lines.pop(str(message["thread_ts"]), None)
        channel.messages[ts] = message
        shown = Shown(id=ts, chat=channel.room.id, thread=message.get("thread_ts"))
        shown.files = {file.name: file.content or b"" for file in files}
        post = self._workspace.posts[ts] = Post(shown=shown)
        _show(post, view)
        self._stage.shown.append(shown)
        await self._echo(channel, message)
        return message

    async def _echo(self, channel: Channel, event: Json) -> None:
        await self._sockets.echo(channel.event(event))

    def _file(self, file: str) -> File:
        if file not in self._workspace.files:
            raise SlackError("file_not_found")
        return self._workspace.files[file]


def _require_open(channel: Channel, thread: str | None) -> None:
    if thread and not channel.takes_threads:
        raise SlackError("restricted_action_non_threadable_channel")
    if thread in channel.locked_threads:
        raise SlackError("restricted_action_thread_locked")


def _show(post: Post, view: blocks.View) -> None:
    shown = post.shown
    shown.text = "\n".join(view.lines)
    shown.buttons = [button["text"]["text"] for button in view.buttons]
    shown.mentions = view.mentions
    shown.history.append(shown.text)
    post.buttons.update(zip(shown.buttons, view.buttons, strict=True))


def _content(arguments: Json) -> Json:
    return {"text": arguments.get("text", ""), "blocks": _structure(arguments.get("blocks", []))}


def _structure(value: Any) -> Any:
    """In a form or a query, a list or an object comes as JSON text."""
    return json.loads(value) if isinstance(value, str) else value
