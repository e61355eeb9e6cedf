"""The APIs for groups and the address book."""

from aiohttp import web

from bot.testing.lark.front import Ask, Front
from bot.testing.lark.tenant import Chat, Json, Refusal, Tenant, new_id
from bot.testing.platform import Room

UUID_SECONDS = 10 * 3600


class Chats:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self._uuids: dict[str, tuple[float, Json]] = {}

    def routes(self, front: Front) -> list[web.RouteDef]:
        return [
            # Lark invites a group's first members in the call that makes it.
            front.route("POST", "/im/v1/chats", self._create_chat, "create_group", "invite"),
            front.route("PUT", "/im/v1/chats/{chat}", self._rename_chat),
            front.route("GET", "/im/v1/chats/{chat}", self._get_chat),
            front.route("GET", "/im/v1/chats/{chat}/members", self._members),
            front.route("POST", "/contact/v3/users/batch_get_id", self._find_users),
            front.route("GET", "/contact/v3/users/{user}", self._get_user),
        ]

    def _create_chat(self, ask: Ask) -> Json:
        tenant, uuid = self._tenant, ask.query.get("uuid", "")
        people = set(ask.body.get("user_id_list", ()))
        if len(uuid) > 50 or len(people) > 50:
            raise Refusal(232001, "uuid or user_id_list is too long")
        if not people <= tenant.users.keys():
            raise Refusal(232043, "the request holds unavailable ids")
        if uuid in self._uuids and tenant.now() < self._uuids[uuid][0]:
            return self._uuids[uuid][1]
        room = Room(id=new_id("oc"), name=_name(ask), people=people)
        tenant.chats[room.id] = Chat(members=room.people)
        tenant.stage.rooms.append(room)
        answer = {"chat_id": room.id, "name": room.name}
        if uuid:
            self._uuids[uuid] = (tenant.now() + UUID_SECONDS, answer)
        return answer

    def _rename_chat(self, ask: Ask) -> Json:
        self._tenant.chat(ask.path["chat"])
        for room in self._tenant.stage.rooms:
            if room.id == ask.path["chat"]:
                room.name = _name(ask)
                room.is_archived = room.name.startswith("[Archived]")  # Lark has no archive.
                return {}
        raise Refusal(232002, "only the owner or an administrator may edit this chat")

    def _people_in(self, chat: str) -> list[str]:
        users, members = self._tenant.users, self._tenant.chat(chat).members
        return sorted(one for one in members if not (one in users and users[one].is_bot))

    def _get_chat(self, ask: Ask) -> Json:
        tenant, people = self._tenant, self._people_in(ask.path["chat"])
        return {
            "chat_type": "public" if tenant.chat(ask.path["chat"]).is_public else "private",
            "external": any(tenant.users[person].tenant != tenant.key for person in people),
            "user_count": str(len(people)),
        }

    def _members(self, ask: Ask) -> Json:
        people = self._people_in(ask.path["chat"])
        start, size = int(ask.query.get("page_token", 0)), int(ask.query.get("page_size", 20))
        if size > 100:
            raise Refusal(232001, "page_size is above 100")
        end = start + size
        items = [{"member_id_type": "open_id", "member_id": person} for person in people[start:end]]
        return {"items": items, "has_more": end < len(people), "page_token": str(end)}

    def _get_user(self, ask: Ask) -> Json:
        user = self._tenant.users.get(ask.path["user"])
        if not (user and user.is_in_range) or user.is_bot or user.tenant != self._tenant.key:
            raise Refusal(41050, "no user authority", listed=False)
        open_id, zones = ask.path["user"], self._tenant.stage.zones
        zone = {"time_zone": zones[open_id]} if open_id in zones else {}
        has_scope = "contact:user.email:readonly" in self._tenant.scopes
        email = {"email": f"{user.name}@example.com"} if has_scope else {}
        return {"user": {"open_id": open_id, "name": user.name, **email, **zone}}

    def _find_users(self, ask: Ask) -> Json:
        known = {
            f"{user.name}@example.com": {"user_id": open_id}
            for open_id, user in self._tenant.users.items()
            if user.tenant == self._tenant.key and not user.is_bot
        }
        return {
            "user_list": [{"email": email, **known.get(email, {})} for email in ask.body["emails"]]
        }


def _name(ask: Ask) -> str:
    name = str(ask.body.get("name", ""))
    if len(name) > 60:
        raise Refusal(232001, "the name is longer than 60 characters")
    return name
