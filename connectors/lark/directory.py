"""Who is behind an id or an e-mail address, and who is in a chat."""

from connectors.errors import Gone, Refused
from connectors.lark import sdk
from connectors.lark.api import Api
from connectors.lark.payload import part, parts, required, string


async def name_of(api: Api, person: str) -> str:
    return await _detail(api, person, "name")


async def zone_of(api: Api, person: str) -> str:
    return await _detail(api, person, "time_zone")


async def is_colleague(api: Api, person: str) -> bool:
    """Whether our organisation's address book is known to hold this person."""
    return bool(await _detail(api, person, "open_id"))


async def _detail(api: Api, person: str, field: str) -> str:
    # Every bot asks this, and one path is not worth loading the SDK's address book for.
    path = "/open-apis/contact/v3/users/:user_id?user_id_type=open_id"
    try:
        return string(part(part(await api.get(path, user_id=person), "data"), "user"), field)
    except (Refused, Gone):
        return ""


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
