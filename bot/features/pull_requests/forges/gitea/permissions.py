"""Who may push, as far as Gitea tells an account that is no administrator."""

import logging
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from bot.features.pull_requests.forges.errors import NoAccess, NotFound
from bot.features.pull_requests.forges.gitea.api import PREFIX, GiteaApi
from bot.features.pull_requests.forges.http import Rejected

log = logging.getLogger(__name__)

_WRITING = "write", "admin", "owner"


async def can_write(api: GiteaApi, login: str) -> bool:
    """Every writer can be assigned an issue, but so can the members of a team that only reads."""
    if not _is_among(login, await api.get(f"{api.repo}/assignees")):
        return False
    teams = await _teams(api)
    reading = [team for team in teams if not _may_push(team)]
    if not reading or await _is_known_writer(api, login):
        return True
    memberships = {
        team["id"]: await _is_listed(api, login, f"teams/{team['id']}") for team in teams
    }
    if any(memberships[team["id"]] for team in teams if _may_push(team)):
        return True
    if all(memberships[team["id"]] is False for team in reading):
        return True
    # An organisation lists all of its members only to one of them.
    is_inside = any(membership is not None for membership in memberships.values())
    if is_inside and await _is_listed(api, login, f"orgs/{_owner(api)}") is False:
        return True
    if None in memberships.values():
        log.warning(
            "Gitea does not say whether %s may push to %s, so their comments start no turn. Add "
            "the token's account to their team, and give the token the scope read:organization.",
            login,
            api.name,
        )
    return False


async def _teams(api: GiteaApi) -> list[Any]:
    try:
        return list(await api.get(f"{api.repo}/teams") or ())
    except Rejected as refusal:
        if refusal.status != HTTPStatus.METHOD_NOT_ALLOWED:
            raise
        return []  # The repository belongs to a person.


def _may_push(team: Any) -> bool:
    units = team.get("units_map") or {}
    return team["permission"] in ("admin", "owner") or units.get("repo.code") in _WRITING


async def _is_known_writer(api: GiteaApi, login: str) -> bool:
    """Neither answer counts a team's access to the code alone, so only a yes is final."""
    user = quote(login, safe="")
    with suppress(NoAccess, NotFound):
        answer = await api.get(f"{api.repo}/collaborators/{user}/permission")
        return answer["permission"] in _WRITING
    with suppress(NoAccess, NotFound):
        answer = await api.get(f"{PREFIX}/users/{user}/orgs/{_owner(api)}/permissions")
        return bool(answer["is_owner"])
    return False


async def _is_listed(api: GiteaApi, login: str, group: str) -> bool | None:
    """Whether they are a member of a team or an organisation. None if we may not see that."""
    try:
        return _is_among(login, await api.unlinked_pages(f"{PREFIX}/{group}/members"))
    except (NoAccess, NotFound):
        return None


def _is_among(login: str, users: Any) -> bool:
    return any(user["login"].lower() == login.lower() for user in users or ())


def _owner(api: GiteaApi) -> str:
    return quote(api.name.partition("/")[0])
