"""The methods of the Bot API, that read, send or change messages and files."""

from collections.abc import Callable
from typing import Any

from bot.testing.platform import Shown, Simulator
from bot.testing.telegram import entities, rich_messages
from bot.testing.telegram.world import Chat, Json, Post, TelegramError, World, bad_request, id_of

MAX_DOWNLOAD = 20 * 2**20
MAX_UPLOAD = 50 * 2**20
MAX_CAPTION = 1024

_EMOJI = "👍", "👎", "👀", "👌", "🔥", "🎉", "🤔", "🫡"
"""A few of those that Telegram allows as reactions."""
_GIFTS = (
    "unlimited_gifts",
    "limited_gifts",
    "unique_gifts",
    "premium_subscription",
    "gifts_from_channels",
)
_CONTENT = ("text", "entities", "rich_message", "reply_markup")


class Methods:
    def __init__(self, stage: Simulator, world: World) -> None:
        self._stage = stage
        self._world = world
        self.by_name: dict[str, Callable[[Json], Any]] = {
            "answerCallbackQuery": self._answer_click,
            "deleteMessage": self._delete,
            "editMessageCaption": self._edit_caption,
            "editMessageText": self._edit,
            "getChat": self._get_chat,
            "getChatMember": self._get_member,
            "getFile": self._get_file,
            "getMe": self._get_me,
            "getWebhookInfo": self._get_webhook,
            "sendChatAction": lambda arguments: bool(self._chat(arguments)),
            "sendDocument": self._send_document,
            "sendMessage": self._send_message,
            "sendRichMessage": self._send_message,
            "setMessageReaction": self._react,
        }

    def _get_me(self, arguments: Json) -> Json:
        reads_all = not self._world.has_privacy_mode
        in_groups = {"can_join_groups": True, "can_read_all_group_messages": reads_all}
        return self._world.bot | in_groups | {"has_topics_enabled": self._world.has_direct_topics}

    def _get_chat(self, arguments: Json) -> Json:
        details = {"accent_color_id": 0, "max_reaction_count": 11}
        gifts = {"accepted_gift_types": dict.fromkeys(_GIFTS, False)}
        return self._chat(arguments).describe() | details | gifts

    def _get_webhook(self, arguments: Json) -> Json:
        state = {"has_custom_certificate": False, "pending_update_count": 0}
        return {"url": self._world.webhook} | state

    def _get_member(self, arguments: Json) -> Json:
        if not (user := self._world.users.get(arguments["user_id"])):
            raise bad_request("member not found")
        has_left = user["id"] in self._chat(arguments).left
        return {"status": "left" if has_left else "member", "user": user}

    def _send_message(self, arguments: Json) -> Json:
        content = self._content(arguments)
        return self._show(self._post(arguments, {}), content, arguments)

    def _send_document(self, arguments: Json) -> Json:
        name, content = arguments["document"]
        if not content:
            raise bad_request("file must be non-empty")
        if len(content) > MAX_UPLOAD:
            raise TelegramError(413, "Request Entity Too Large")
        post = self._post(arguments, {"document": self._world.file(name, content)})
        post.shown.files[name] = content
        return post.message

    def _edit(self, arguments: Json) -> Json:
        content, post = self._content(arguments), self._editable(arguments)
        if "document" in post.message:
            raise bad_request("there is no text in the message to edit")
        if content == {key: post.message[key] for key in _CONTENT if key in post.message}:
            raise bad_request("message is not modified", is_ordinary=True)
        return self._show(post, content, arguments)

    def _edit_caption(self, arguments: Json) -> Json:
        if "document" not in (post := self._editable(arguments, is_ordinary=True)).message:
            raise bad_request("there is no caption in the message to edit", is_ordinary=True)
        if len(arguments["caption"]) > MAX_CAPTION:
            raise bad_request("MEDIA_CAPTION_TOO_LONG", is_ordinary=True)
        post.shown.text = post.message["caption"] = arguments["caption"]
        return post.message

    def _editable(self, arguments: Json, *, is_ordinary: bool = False) -> Post:
        if not (message := self._chat(arguments).messages.get(arguments["message_id"])):
            raise bad_request("message to edit not found", is_ordinary=True)
        if not (post := self._world.posts.get(id_of(message))):
            raise bad_request("message can't be edited", is_ordinary=is_ordinary)
        return post

    def _delete(self, arguments: Json) -> bool:
        messages = self._chat(arguments).messages
        if not (message := messages.get(arguments["message_id"])):
            raise bad_request("message to delete not found", is_ordinary=True)
        if not (post := self._world.posts.get(id_of(message))):
            raise bad_request("message can't be deleted")
        del messages[arguments["message_id"]]
        post.shown.delete()
        return True

    def _react(self, arguments: Json) -> bool:
        if not (message := self._chat(arguments).messages.get(arguments["message_id"])):
            raise bad_request("message to react not found", is_ordinary=True)
        emoji = [reaction["emoji"] for reaction in arguments.get("reaction", [])]
        if len(emoji) > 1 or not {*emoji} <= {*_EMOJI}:
            raise bad_request("REACTION_INVALID")
        self._stage.reactions[id_of(message)] = emoji
        return True

    def _get_file(self, arguments: Json) -> Json:
        if (content := self._world.files.get(file := arguments["file_id"])) is None:
            raise bad_request("invalid file_id")
        if len(content) > MAX_DOWNLOAD:
            raise bad_request("file is too big")
        return self._world.describe_file(file) | {"file_path": f"documents/{file}"}

    def _answer_click(self, arguments: Json) -> bool:
        if arguments["callback_query_id"] not in self._world.unanswered_clicks:
            raise bad_request("query is too old or query ID is invalid", is_ordinary=True)
        self._world.unanswered_clicks.remove(arguments["callback_query_id"])
        return True

    def _chat(self, arguments: Json) -> Chat:
        return self._world.chat(arguments["chat_id"])

    def _post(self, arguments: Json, fields: Json) -> Post:
        chat, topic = self._chat(arguments), arguments.get("message_thread_id")
        if topic and topic not in chat.topics:
            raise bad_request("message thread not found", is_ordinary=True)
        if topic in chat.closed_topics and not chat.bot_manages_topics:
            raise bad_request("TOPIC_CLOSED", is_ordinary=True)
        thread, reply = None, arguments.get("reply_parameters")
        if reply and reply["message_id"] in chat.messages:
            fields = fields | chat.reply_to(reply["message_id"])
            thread = id_of(fields["reply_to_message"])
        elif reply and not reply.get("allow_sending_without_reply"):
            raise bad_request("message to be replied not found")
        message = chat.add(self._world.bot, fields, topic=topic)
        where = f"{chat.known_as}_{topic}" if topic else str(chat.known_as)
        shown = Shown(id=id_of(message), chat=where, thread=thread)
        self._stage.shown.append(shown)
        post = self._world.posts[shown.id] = Post(shown=shown, message=message)
        return post

    def _show(self, post: Post, content: Json, arguments: Json) -> Json:
        """An edit that brings no keyboard takes the old one away."""
        for key in _CONTENT:
            post.message.pop(key, None)
        post.message |= content
        shown, users = post.shown, self._world.users
        buttons = entities.check_keyboard(content.get("reply_markup"))
        post.buttons |= buttons
        shown.buttons = list(buttons)
        if "rich_message" in content:
            rich = arguments["rich_message"]
            shown.text = rich_messages.as_seen(rich)
            shown.mentions = rich_messages.notified(rich, users)
        else:
            text, marks = content["text"], content.get("entities", [])
            shown.text = entities.as_seen(text, marks)
            shown.mentions = entities.notified(text, marks, users)
        shown.history.append(shown.text)
        return post.message

    def _content(self, arguments: Json) -> Json:
        if "parse_mode" in arguments:
            raise bad_request("can't parse entities: this simulator reads no HTML or Markdown")
        entities.check_keyboard(arguments.get("reply_markup"))
        content = {key: arguments[key] for key in _CONTENT if arguments.get(key)}
        if "rich_message" not in content:
            entities.check_text(arguments["text"], arguments.get("entities", []))
            return content
        if "sendRichMessage" in self._world.missing_methods:  # It ignores what it does not know.
            raise bad_request("message text is empty", is_ordinary=True)
        return content | {"rich_message": rich_messages.stored(content["rich_message"])}
