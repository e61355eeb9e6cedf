"""Without a forge's token, the host pushes `crewline/ID` and runs `gh`, with the user's logins."""

from msgspec.structs import replace

from bot.features.pull_requests import access
from bot.features.pull_requests.opening import description
from bot.features.pull_requests.opening.authoring import Author
from bot.features.pull_requests.opening.request import Outcome
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link.environment import FOR_GITHUB, pick
from bot.link.publishing import Outlined
from bot.link.repository import Proposed

DEADLINE = 150.0


async def open_pull_request(key: str, site: Worksite, author: Author, outline: Outlined) -> Outcome:
    gateway, request, key = author.gateway, author.request, f"{key}:gh"
    if request.reviewed:
        body = await author.signed(description.body_of(outline))
        action = replace(request.reviewed, title=author.plain_title(outline), body=body)
        proposed = await site.perform(gateway, key, action, Proposed)
        branch, url = proposed.branch, proposed.url
    else:
        call = link.OpenPullRequest(
            site.session,
            site.spec,
            gateway.config.mask.text(request.title),
            pick(gateway.config.environ, FOR_GITHUB) if site.host == link.LOCAL else {},
            author.commit_message(outline),
            request.body,
            request.wants_draft(by_default=access.settings_of(gateway, site.workspace).draft),
        )
        pushed = await gateway.hosts[site.host].request(key, call, link.Pushed, DEADLINE)
        branch, url = pushed.branch, pushed.url
    return Outcome("unfollowed" if url else "only_pushed", branch, url)
