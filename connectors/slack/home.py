"""The App Home's Home tab."""

from collections.abc import Iterator

from connectors.home import HomeEntry, HomeSection
from connectors.model import HomeOpened, Person
from connectors.slack.api import Api
from connectors.slack.blocks import bold, plain, rich_text, section, small_print, words
from connectors.slack.content import Json
from connectors.slack.inbound import BotUser


def opened(payload: Json, us: BotUser) -> HomeOpened | None:
    event = payload["event"]
    if event.get("tab") != "home":
        return None
    return HomeOpened(
        id=f"{event['user']}:{event['event_ts']}",
        chat=event.get("channel") or event["user"],
        sender=Person(id=event["user"]),
    )


async def publish(api: Api, person: str, sections: tuple[HomeSection, ...]) -> None:
    view = {"type": "home", "blocks": [block for one in sections for block in _blocks(one)]}
    await api.call(api.client.views_publish(user_id=person, view=view))


def _blocks(part: HomeSection) -> Iterator[Json]:
    yield {"type": "header", "text": plain(part.heading)}
    if part.entries:
        items = [section(_title(entry), words(f" · {entry.details}")) for entry in part.entries]
        yield rich_text({"type": "rich_text_list", "style": "bullet", "elements": items})
    if part.note:
        yield small_print(part.note)


def _title(entry: HomeEntry) -> Json:
    return (
        {"type": "link", "url": entry.link, "text": entry.title}
        if entry.link
        else bold(entry.title)
    )
