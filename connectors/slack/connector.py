"""One Slack bot: the `Connector`, and the optional protocols that Slack can serve."""

import warnings
from collections.abc import AsyncIterator, Awaitable
from functools import partial
from typing import Literal

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from connectors.backlog import Missed
from connectors.base import Context, Group, Limits, Listener, Sent
from connectors.card import Card
from connectors.errors import MissingScope, refusing_bad_credentials
from connectors.home import HomeSection
from connectors.model import Address, Attachment, Message
from connectors.profiles import Profile
from connectors.reactions import Reaction
from connectors.slack import (
    agent_sessions,
    connection,
    directory,
    files,
    groups,
    history,
    home,
    links,
    mrkdwn,
    render,
)
from connectors.slack.api import Api
from connectors.slack.ephemeral import Ephemeral
from connectors.slack.lookups import Lookups
from connectors.slack.own_posts import OwnPosts, metadata
from connectors.slack.plans import Plans, render_aside
from connectors.slack.settings import Settings
from connectors.thread_status import ThreadState

_EMOJI: dict[Reaction, str] = {
    "taken": "eyes",
    "done": "white_check_mark",
    "failed": "x",
    "stopped": "octagonal_sign",
}
_LOOKUPS = {
    "email": directory.by_email,
    "chat": directory.in_chat,
    "group": directory.in_user_group,
}


class SlackConnector:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._api = Api(settings, context.network, context.scopes, keeps_rates=context.keeps_rates)
        self._store = context.store
        self._own_posts = OwnPosts(self._api)
        self._plans = Plans(self._api)
        self._lookups = Lookups(self._api)
        self._ephemeral = Ephemeral(self._api)

    @property
    def limits(self) -> Limits:
        return render.LIMITS

    async def platform_identity(self) -> str:
        with refusing_bad_credentials():
            us = await self._api.identity()
        return f"{us.team}/{us.user}"

    async def listen(self, listener: Listener) -> None:
        await connection.listen(self._api, listener, self._ephemeral)

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        post = partial(
            self._api.client.chat_postMessage,
            channel=to.chat,  # given a person's id, Slack opens the direct chat
            thread_ts=to.thread,
            metadata=metadata(key),
            # A preview would have Slack fetch whatever address an agent wrote.
            unfurl_links=False,
            unfurl_media=False,
        )
        try:
            answer = await self._plans.send(card, post)
        finally:
            self._own_posts.note_attempt(to, key)
        return Sent(id=answer["ts"], chat=answer.get("channel", to.chat))

    async def post_privately(self, to: Address, card: Card, *, person: str) -> None:
        await self._ephemeral.post(to, person, await render_aside(card, with_plan=False))

    async def show_state(self, thread: Address, state: ThreadState) -> None:
        await agent_sessions.show(self._api, thread, state)

    async def publish_home(self, person: str, sections: tuple[HomeSection, ...]) -> None:
        await home.publish(self._api, person, sections)

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        return next(iter(await self._own_posts.find(to, key, since)), None)

    async def copies(self, to: Address, *, key: str, since: float) -> list[Sent]:
        return await self._own_posts.scan_for(to, key, since)

    async def set_status(self, thread: Address, text: str) -> None:
        assert thread.thread
        # Its successor takes no text, and serves only apps that are declared as agents.
        warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")
        await self._api.call(
            self._api.client.assistant_threads_setStatus(
                channel_id=thread.chat, thread_ts=thread.thread, status=mrkdwn.escape(text)
            )
        )

    async def edit(self, sent: Sent, card: Card) -> None:
        # `parse="none"` is the default for a post, but not for an edit.
        update = partial(self._api.client.chat_update, channel=sent.chat, ts=sent.id, parse="none")
        await self._plans.send(card, update)

    async def react(self, chat: str, message: str, reaction: Reaction) -> None:
        add = self._api.client.reactions_add
        await self._change_reaction(add(channel=chat, timestamp=message, name=_EMOJI[reaction]))

    async def unreact(self, chat: str, message: str, reaction: Reaction) -> None:
        remove = self._api.client.reactions_remove
        await self._change_reaction(remove(channel=chat, timestamp=message, name=_EMOJI[reaction]))

    async def _change_reaction(self, request: Awaitable[AsyncSlackResponse]) -> None:
        # The owners are not alerted to a missing scope.
        expected = "already_reacted", "no_reaction", "missing_scope"
        answer = await self._api.call(request, expect=expected)
        if answer.get("error") == "missing_scope":
            raise MissingScope("Give bot_token the scope reactions:write, then reinstall.")

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent:
        return await files.upload(self._api, self._store, to, name=name, content=content, key=key)

    async def delete(self, sent: Sent) -> None:
        if sent.extra == files.FILE:
            await files.delete(self._api, sent.id)
        else:
            await self._api.call(self._api.client.chat_delete(channel=sent.chat, ts=sent.id))

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return files.download(self._api, attachment)

    async def create_group(self, *, name: str, person: str, key: str) -> Group:
        return await groups.create(self._api, name=name, person=person, key=key)

    async def rename_group(self, chat: str, *, name: str, key: str) -> None:
        await groups.rename(self._api, chat, name=name, key=key)

    async def archive_group(self, chat: str, *, name: str) -> None:
        await groups.archive(self._api, chat)

    async def people(self, kind: Literal["email", "chat", "group"], value: str) -> frozenset[str]:
        return await _LOOKUPS[kind](self._api, value)

    async def can_see(self, person: str, chat: str) -> bool:
        return person in await directory.in_chat(self._api, chat)

    async def link_to(self, where: Address) -> str:
        return await links.to(self._api, where)

    async def is_public(self, chat: str) -> bool:
        return await directory.is_public(self._api, chat)

    async def reads_public_chats(self, person: str) -> bool:
        return await directory.is_full_member(self._api, person)

    async def name_of(self, person: str) -> str:
        return (await self.profile_of(person)).name

    async def profile_of(self, person: str) -> Profile:
        return await directory.profile_of(self._api, person)

    async def zone_of(self, person: str) -> str:
        return await directory.zone_of(self._api, person)

    async def fetch(self, message: Message) -> Message:
        # Slack's events carry all that a message quotes.
        return message

    async def history(self, where: Address, *, limit: int) -> list[Message]:
        return await history.read(self._api, self._lookups, where, limit=limit)

    async def chats(self, *, limit: int) -> list[str]:
        return await history.chats(self._api, limit=limit)

    async def missed(self, where: Address, *, since: float) -> Missed:
        us = self._api.us or await self._api.identity()
        return await history.missed(self._api, self._lookups, us, where, since=since)

    async def aclose(self) -> None:
        await self._api.session.close()
