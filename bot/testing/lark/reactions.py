"""The bot's reactions to messages."""

from aiohttp import web

from bot.testing.lark.front import Ask, Front
from bot.testing.lark.tenant import Json, Refusal, Tenant

EMOJI = "Typing", "OnIt", "Get", "DONE", "THUMBSUP", "CrossMark", "GeneralDoNotDisturb"
"""A few of those that Lark has."""


class Reactions:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

    def routes(self, front: Front) -> list[web.RouteDef]:
        path = "/im/v1/messages/{message}/reactions"
        return [
            front.route("POST", path, self._react, "react"),
            front.route("GET", path, self._list_reactions),
            front.route("DELETE", path + "/{reaction}", self._unreact, "react"),
        ]

    def _react(self, ask: Ask) -> Json:
        shown, emoji = self._shown(ask, "react"), ask.body["reaction_type"]["emoji_type"]
        if emoji not in EMOJI:
            raise Refusal(231001, "reaction type is invalid")
        if emoji not in shown:
            shown.append(emoji)
        return self._item(ask, emoji)

    def _list_reactions(self, ask: Ask) -> Json:
        shown, wanted = self._shown(ask, "list reactions"), ask.query.get("reaction_type")
        items = [self._item(ask, emoji) for emoji in shown if wanted in (None, emoji)]
        return {"items": items, "has_more": False}

    def _unreact(self, ask: Ask) -> Json:
        for emoji in (shown := self._shown(ask, "unreact")):
            if (item := self._item(ask, emoji))["reaction_id"] == ask.path["reaction"]:
                shown.remove(emoji)
                return item
        raise Refusal(231011, "the request has an invalid reaction_id")

    def _shown(self, ask: Ask, call: str) -> list[str]:
        tenant = self._tenant
        if not tenant.may_react:
            needed = "Access denied. Scope: [im:message.reactions:write_only]"
            raise Refusal(99991672, needed, listed=False)
        tenant.count_call(call, per_second=50, per_minute=1000)
        tenant.message(ask.path["message"])
        return tenant.stage.reactions.setdefault(ask.path["message"], [])

    def _item(self, ask: Ask, emoji: str) -> Json:
        return {
            "reaction_id": f"reaction_{ask.path['message']}_{emoji}",
            "operator": {"operator_id": self._tenant.app_id, "operator_type": "app"},
            "reaction_type": {"emoji_type": emoji},
        }
