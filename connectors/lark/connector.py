"""One Lark app's bot: the `Connector`, and the optional protocols that Lark can serve."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from typing import Literal

from connectors.backlog import Missed
from connectors.base import Context, Group, Listener, Sent
from connectors.card import Card
from connectors.errors import Refused, refusing_bad_credentials
from connectors.lark import (
    directory,
    documents,
    forwards,
    groups,
    history,
    links,
    quotes,
    render,
    sdk,
)
from connectors.lark.api import Api
from connectors.lark.attempts import Attempts
from connectors.lark.cards import Cards
from connectors.lark.documents import Documents
from connectors.lark.entities import Entities
from connectors.lark.forwards import Forwards
from connectors.lark.intake import Intake
from connectors.lark.messages import Messages
from connectors.lark.names import Names
from connectors.lark.other_bots import OtherBots
from connectors.lark.payload import Json, part, string
from connectors.lark.reactions import Reactions
from connectors.lark.settings import Settings
from connectors.lark.threads import Threads
from connectors.model import Address, Attachment, Click, Message
from connectors.profiles import Profile
from connectors.reactions import Reaction

_UNKNOWN_TENANT = "?"
"""Until an event has named our organisation, everyone in a history counts as an outsider."""


class LarkConnector:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._api = Api(settings, context.network, context.scopes, keeps_rates=context.keeps_rates)
        self._store = context.store
        self._tenant = ""
        self._identity: Json = {}
        threads = Threads(self._api)
        self._messages = Messages(self._api, threads)
        self._names = Names(self._api)
        self._documents = Documents(self._api)
        self._other_bots = OtherBots(self._api)
        self._forwards = Forwards(context.store)
        self._intake = Intake(threads, self._forwards, self._heard)
        self._reactions = Reactions(self._api)
        self._cards = Cards(self._messages, Entities(self._api), Attempts(context.store))
        self.limits = replace(render.LIMITS, edit_interval=settings.edit_interval)

    @property
    def quota_problem(self) -> str | None:
        return self._api.quota.problem

    @property
    def expiring_collections(self) -> Mapping[str, Literal["history", "uploads"]]:
        return {forwards.COLLECTION: "history"}

    async def platform_identity(self) -> str:
        with refusing_bad_credentials():
            await self._bot()  # A mistyped app_id is not another app.
        return self._api.settings.app_id

    async def listen(self, listener: Listener) -> None:
        with refusing_bad_credentials():
            await self._listen(listener)

    async def _listen(self, listener: Listener) -> None:
        await sdk.load("ws.client")
        from connectors.lark.connection import Connection

        bot = await self._bot()
        if not (open_id := string(bot, "open_id")):
            raise Refused("This Lark app has no bot. Enable it and publish a new version.")

        async def handle(envelope: Json) -> Json | None:
            if event := await self._intake.take(envelope, listener, bot=open_id):
                await self._note_tenant(string(part(envelope, "header"), "tenant_key"))
            return {} if isinstance(event, Click) else None  # An empty result changes no card.

        def on_open() -> None:
            listener.connected(name=string(bot, "app_name"))
            self._other_bots.note_connection()

        await Connection(self._api, handle).run(on_open)

    def _heard(self, message: Message) -> Message:
        self._names.note(message)
        self._other_bots.note(message)
        return self._documents.mark(message)

    async def _note_tenant(self, tenant: str) -> None:
        if tenant and tenant != self._tenant:
            await self._store.put("identity", "tenant", tenant)
            self._tenant = tenant

    async def _bot(self) -> Json:
        """Who the bot is. Lark is asked only once, since this call counts against the quota."""
        if not string(self._identity, "open_id"):
            self._identity = part(await self._api.get("/open-apis/bot/v3/info"), "bot")
        return self._identity

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        if card.is_plain:
            return await self._messages.send(to, "post", render.plain(card.text), uuid=key)
        return await self._cards.post(to, card, key=key)

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        # Lark cannot be searched for a key, but for an hour posting again sends nothing new.
        return None

    async def edit(self, sent: Sent, card: Card) -> None:
        await self._cards.edit(sent, card)

    async def react(self, chat: str, message: str, reaction: Reaction) -> None:
        await self._reactions.add(message, reaction)

    async def unreact(self, chat: str, message: str, reaction: Reaction) -> None:
        await self._reactions.remove(message, reaction)

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent:
        return await self._messages.upload(to, name=name, content=content, key=key)

    async def delete(self, sent: Sent) -> None:
        await self._messages.recall(sent.id)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        source = self._documents if attachment.ref.startswith(documents.REF) else self._messages
        return source.download(attachment)

    async def create_group(self, *, name: str, person: str, key: str) -> Group:
        return await groups.create(self._api, name=name, person=person, key=key)

    async def rename_group(self, chat: str, *, name: str, key: str) -> None:
        await groups.rename(self._api, chat, name)

    async def archive_group(self, chat: str, *, name: str) -> None:
        await groups.archive(self._api, chat, name)

    async def people(self, kind: Literal["email", "chat", "group"], value: str) -> frozenset[str]:
        if kind == "group":
            raise Refused("Lark's user groups are not supported. Name a chat or e-mail addresses.")
        look_up = directory.by_email if kind == "email" else directory.in_chat
        return await look_up(self._api, value)

    async def can_see(self, person: str, chat: str) -> bool:
        return person in await directory.in_chat(self._api, chat)

    async def link_to(self, where: Address) -> str:
        return await links.to(self._api, where)

    async def is_public(self, chat: str) -> bool:
        return await directory.is_public(self._api, chat)

    async def reads_public_chats(self, person: str) -> bool:
        return await directory.is_colleague(self._api, person)

    async def name_of(self, person: str) -> str:
        return (await self.profile_of(person)).name

    async def profile_of(self, person: str) -> Profile:
        return await self._names.profile_of(person)

    async def zone_of(self, person: str) -> str:
        return await directory.zone_of(self._api, person)

    async def fetch(self, message: Message) -> Message:
        bot = await self._bot()
        open_id, name = string(bot, "open_id"), string(bot, "app_name")
        return await quotes.fetch(self._api, message, self._documents, bot=open_id, bot_name=name)

    async def history(self, where: Address, *, limit: int) -> list[Message]:
        bot = string(await self._bot(), "open_id")
        return await history.read(self._api, where, bot=bot, limit=limit)

    async def chats(self, *, limit: int) -> list[str]:
        return await history.chats(self._api, limit=limit)

    async def missed(self, where: Address, *, since: float) -> Missed:
        bot = string(await self._bot(), "open_id")
        tenant = self._tenant or await self._store.get("identity", "tenant") or _UNKNOWN_TENANT
        found = await history.missed(self._api, where, bot=bot, tenant=tenant, since=since)
        messages = await self._forwards.among_missed(found.messages)
        return replace(found, messages=[self._heard(message) for message in messages])

    async def from_other_bots(self, chat: str, *, since: float) -> list[Message]:
        bot = string(await self._bot(), "open_id")
        return await self._other_bots.read(chat, bot=bot, since=since)

    async def until_other_bots_may_have_spoken(self, chat: str) -> None:
        await self._other_bots.wait(chat)

    async def aclose(self) -> None:
        await self._api.aclose()
