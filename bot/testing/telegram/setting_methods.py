"""The methods of the Bot API that change a bot's menu or a chat's topics."""

import re
from collections.abc import Callable
from typing import Any

from bot.testing.platform import Room, Simulator
from bot.testing.telegram.world import Chat, Json, World, bad_request


class SettingMethods:
    def __init__(self, stage: Simulator, world: World) -> None:
        self._stage = stage
        self._world = world
        self.by_name: dict[str, Callable[[Json], Any]] = {
            "createForumTopic": self._create_topic,
            "editForumTopic": self._edit_topic,
            "getMyCommands": lambda given: world.menus.get(given.get("language_code", ""), []),
            "setMyCommands": self._set_commands,
        }

    def _set_commands(self, arguments: Json) -> bool:
        if len(commands := arguments["commands"]) > 100:
            raise bad_request("BOT_COMMANDS_TOO_MUCH")
        if not all(re.fullmatch(r"[a-z0-9_]{1,32}", it["command"]) for it in commands):
            raise bad_request("BOT_COMMAND_INVALID")
        if not all(0 < len(it["description"]) <= 256 for it in commands):
            raise bad_request("BOT_COMMAND_DESCRIPTION_INVALID")
        self._world.menus[arguments.get("language_code", "")] = commands
        return True

    def _create_topic(self, arguments: Json) -> Json:
        chat, name = self._world.chat(arguments["chat_id"]), _checked(arguments["name"])
        if not (self._world.has_direct_topics if chat.type == "private" else chat.is_forum):
            raise bad_request("the chat is not a forum", is_ordinary=True)
        if chat.type != "private" and not chat.bot_manages_topics:
            raise bad_request("not enough rights to create a topic", is_ordinary=True)
        created = chat.add_topic(self._world.bot, name)
        self._stage.rooms.append(Room(id=f"{chat.known_as}_{created['message_id']}", name=name))
        return {"message_thread_id": created["message_id"], **created["forum_topic_created"]}

    def _edit_topic(self, arguments: Json) -> bool:
        room = self._room(self._world.chat(arguments["chat_id"]), arguments["message_thread_id"])
        if room.name == (name := _checked(arguments["name"])):
            raise bad_request("TOPIC_NOT_MODIFIED", is_ordinary=True)
        room.name = name
        return True

    def _room(self, chat: Chat, topic: int) -> Room:
        if topic not in chat.topics:
            raise bad_request("TOPIC_ID_INVALID", is_ordinary=True)
        for room in self._stage.rooms:
            if room.id == f"{chat.known_as}_{topic}":
                return room
        raise bad_request("not enough rights to edit the topic")


def _checked(name: str) -> str:
    if not 0 < len(name) <= 128:
        raise bad_request("TOPIC_TITLE_EMPTY" if not name else "topic name is too long")
    return name
