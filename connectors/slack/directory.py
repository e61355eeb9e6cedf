"""Who is behind an id or an e-mail address, in a channel or in a user group."""

from connectors.errors import Gone, Refused
from connectors.profiles import Profile
from connectors.slack.api import Api
from connectors.slack.content import Json


async def user_info(api: Api, person: str) -> Json:
    try:
        return (await api.call(api.client.users_info(user=person))).get("user") or {}
    except (Refused, Gone):
        return {}


async def zone_of(api: Api, person: str) -> str:
    return str((await user_info(api, person)).get("tz") or "")


async def profile_of(api: Api, person: str) -> Profile:
    user = await user_info(api, person)
    profile = user.get("profile") or {}
    name = profile.get("display_name") or user.get("real_name") or user.get("name")
    return Profile(name=str(name or ""), email=str(profile.get("email") or ""))


async def is_full_member(api: Api, person: str) -> bool:
    """Whether the person can browse our workspace's public channels, as its guests cannot."""
    user, us = await user_info(api, person), api.us or await api.identity()
    teams = {user.get("team_id"), *((user.get("enterprise_user") or {}).get("teams") or ())}
    limits = "is_restricted", "is_ultra_restricted", "is_stranger", "deleted"
    return us.team in teams and not any(map(user.get, limits))


async def channel_info(api: Api, channel: str) -> Json:
    try:
        return (await api.call(api.client.conversations_info(channel=channel))).get("channel") or {}
    except (Refused, Gone):
        return {}


async def is_public(api: Api, chat: str) -> bool:
    found = await channel_info(api, chat)
    return found.get("is_private") is False and not (found.get("is_im") or found.get("is_mpim"))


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
