"""Who is behind an id or an e-mail address, and who is in a chat."""

from connectors.errors import Gone, Refused
from connectors.lark import sdk
from connectors.lark.api import Api
from connectors.lark.payload import Json, part, parts, required, string
from connectors.profiles import Profile


async def profile_of(api: Api, person: str) -> Profile:
    user = await _user(api, person)
    email = string(user, "email") or string(user, "enterprise_email")
    return Profile(name=string(user, "name"), email=email)


async def zone_of(api: Api, person: str) -> str:
    return string(await _user(api, person), "time_zone")


async def is_colleague(api: Api, person: str) -> bool:
    """Whether our organisation's address book is known to hold this person."""
    return bool(string(await _user(api, person), "open_id"))


async def _user(api: Api, person: str) -> Json:
    # Every bot asks this, and one path is not worth loading the SDK's address book for.
    path = "/open-apis/contact/v3/users/:user_id?user_id_type=open_id"
    try:
        return part(part(await api.get(path, user_id=person), "data"), "user")
    except (Refused, Gone):
        return {}


async def is_public(api: Api, chat: str) -> bool:
    """Whether any colleague can find the group, and join it without anyone's approval."""
    im = await sdk.load("api.im.v1")
    found = await api.call_if_entitled(im.GetChatRequest.builder().chat_id(chat).build())
    is_guarded = found.get("membership_approval") == "approval_required"
    return found.get("chat_type") == "public" and not is_guarded


async def by_email(api: Api, address: str) -> frozenset[str]:
    contact = await sdk.load("api.contact.v3")
    body = contact.BatchGetIdUserRequestBody.builder().emails([address]).build()
    request = contact.BatchGetIdUserRequest.builder().user_id_type("open_id").request_body(body)
    found = await api.call(request.build())
    return frozenset(string(user, "user_id") for user in parts(found, "user_list")) - {""}


async def in_chat(api: Api, chat: str, *, is_optional: bool = False) -> frozenset[str]:
    im = await sdk.load("api.im.v1")
    people: set[str] = set()
    token = ""
    while True:
        request = im.GetChatMembersRequest.builder().chat_id(chat).member_id_type("open_id")
        if token:
            request.page_token(token)
        page = await api.call(request.page_size(100).build(), is_optional=is_optional)
        people.update(string(member, "member_id") for member in parts(page, "items"))
        if not page.get("has_more"):
            return frozenset(people - {""})
        token = required(page, "page_token")
