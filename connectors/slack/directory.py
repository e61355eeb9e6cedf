"""Who is behind an id or an e-mail address, in a channel or in a user group."""

from connectors.errors import Gone, Refused
from connectors.slack.api import Api
from connectors.slack.content import Json


async def user_info(api: Api, person: str) -> Json:
    try:
        return (await api.call(api.client.users_info(user=person))).get("user") or {}
    except (Refused, Gone):
        return {}


async def zone_of(api: Api, person: str) -> str:
    return str((await user_info(api, person)).get("tz") or "")


async def name_of(api: Api, person: str) -> str:
    user = await user_info(api, person)
    shown = (user.get("profile") or {}).get("display_name")
    return str(shown or user.get("real_name") or user.get("name") or "")


async def by_email(api: Api, email: str) -> frozenset[str]:
    answer = await api.call(api.client.users_lookupByEmail(email=email), expect={"users_not_found"})
    user = answer.get("user")
    return frozenset([user["id"]] if user and not user.get("deleted") else [])


async def in_chat(api: Api, chat: str) -> frozenset[str]:
    members = api.paginate("members", api.client.conversations_members, channel=chat)
    try:
        everyone = frozenset([member async for member in members])
    except Gone:
        return frozenset()
    return everyone - {(api.us or await api.identity()).user}


async def in_user_group(api: Api, group: str) -> frozenset[str]:
    request = api.client.usergroups_users_list(usergroup=group)
    answer = await api.call(request, expect={"no_such_subteam"})
    return frozenset(answer.get("users", []))
