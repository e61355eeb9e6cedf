"""Our reactions to people's messages. Lark removes one only by its id."""

from connectors.lark import sdk
from connectors.lark.api import Api
from connectors.lark.payload import part, parts, required, string
from connectors.lark.recent import Recent
from connectors.reactions import Reaction

_EMOJI: dict[Reaction, str] = {
    "taken": "OnIt",
    "done": "DONE",
    "failed": "CrossMark",
    "stopped": "GeneralDoNotDisturb",
}


class Reactions:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._ids = Recent[str]()

    async def add(self, message: str, reaction: Reaction) -> None:
        im = await sdk.load("api.im.v1")
        emoji = im.Emoji.builder().emoji_type(_EMOJI[reaction]).build()
        body = im.CreateMessageReactionRequestBody.builder().reaction_type(emoji).build()
        request = im.CreateMessageReactionRequest.builder().message_id(message).request_body(body)
        added = await self._api.call(request.build(), is_optional=True)
        self._ids.put(f"{message} {reaction}", string(added, "reaction_id"))

    async def remove(self, message: str, reaction: Reaction) -> None:
        im = await sdk.load("api.im.v1")
        known = self._ids.pop(f"{message} {reaction}")
        for reaction_id in [known] if known else await self._find(message, reaction):
            request = im.DeleteMessageReactionRequest.builder().message_id(message)
            await self._api.call(request.reaction_id(reaction_id).build(), is_optional=True)

    async def _find(self, message: str, reaction: Reaction) -> list[str]:
        """Look up an id that was lost with an answer, or in a restart."""
        im = await sdk.load("api.im.v1")
        request = im.ListMessageReactionRequest.builder().message_id(message).page_size(50)
        request.reaction_type(_EMOJI[reaction])
        return [
            required(item, "reaction_id")
            for item in parts(await self._api.call(request.build(), is_optional=True), "items")
            if string(part(item, "operator"), "operator_id") == self._api.settings.app_id
        ]
