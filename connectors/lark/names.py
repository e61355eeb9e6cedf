"""People's names: from the address book, or else from something that they wrote."""

from dataclasses import replace

from connectors.errors import Gone, Refused
from connectors.lark import directory, history
from connectors.lark.api import Api
from connectors.lark.payload import part, string
from connectors.lark.recent import Recent
from connectors.model import Message
from connectors.profiles import Profile


class Names:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._last_written = Recent[str]()

    def note(self, message: Message) -> None:
        self._last_written.put(message.sender.id, message.id)

    async def profile_of(self, person: str) -> Profile:
        # The address book leaves out outsiders, bots and whoever is beyond the app's range.
        profile = await directory.profile_of(self._api, person)
        return profile if profile.name else replace(profile, name=await self._as_author(person))

    async def _as_author(self, person: str) -> str:
        if not (message := self._last_written.get(person)):
            return ""
        try:
            items = await history.get(self._api, message, is_optional=True)
        except (Refused, Gone):
            return ""
        return string(part(items[0], "sender"), "sender_name") if items else ""
