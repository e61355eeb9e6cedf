"""`/checkout`, which starts a session on an existing branch or on a pull request."""

import dataclasses
import re
from contextlib import suppress
from functools import partial
from typing import Annotated

from msgspec.structs import replace

from bot.base.deadlines import within
from bot.base.roles import Role
from bot.core import posts
from bot.core.commands import Category, Changes, Needs, Reach, command
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.pull_requests import access
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import NoAccess
from bot.features.pull_requests.links import Link
from bot.features.pull_requests.starting import branches, material, workspaces
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link.peer import HostAway
from bot.link.values import Upstream
from bot.router import admission, failed_changes, new_places
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call
from bot.sessions import choices, lifecycle, placement, session_config
from connectors.model import Message
from storage.tables import new_id

Target = str | int | Link
"""A branch, or a pull request by its number or its link."""

_FIRST = re.compile(r"(\[[^\]]*\]\([^\s)]+\)|https?://[!-~]+|\S+)[\s,:，：]*(.*)", re.DOTALL)
"""A link may have a label with spaces, and Chinese follows it without one."""
_BRANCH = re.compile(
    r"(?![-/.])(?!.*(?:\.\.|@\{|//|/\.|\.lock(?:/|$)))[^\x00- \x7f~^:?*[\\]{1,250}(?<![/.])"
)


def parse(text: str) -> tuple[Target, str]:
    """Split the arguments into what to start on, and the request. Raises `Refusal`."""
    if not (parts := _FIRST.fullmatch(text.strip())):
        raise BadArguments
    word, task = parts.groups()
    if found := workspaces.links_in(word):
        if found[0].kind == "issue":
            raise Refusal("start_on_issue")
        return found[0], task
    if "://" in word:
        raise Refusal("start_unknown_link")
    word = re.sub(r"\\(?=[_#])", "", word).rstrip(",:，：").strip("`'\"“”‘’")
    if re.fullmatch(r"[#!][1-9][0-9]{0,8}", word):
        return int(word[1:]), task
    if not _BRANCH.fullmatch(branch := word.removeprefix("refs/heads/")):
        raise Refusal("start_no_branch", branch=branches.shown(word))
    return branch, task


@command(
    "checkout",
    Category.SESSION,
    role=Role.MEMBER,
    needs=Needs.MAY_START,
    reach=Reach.REQUEST,
    changes=Changes.SESSION,
)
def checkout(call: Call, text: Annotated[str, Rest("BRANCH|LINK [TASK]")]) -> None:
    """Start a new session on an existing branch or a pull request, at once if you add a task."""
    assert call.message
    call.require(Role.MEMBER)  # Whatever `command_roles` says: it chooses what `setup` runs.
    tx, (target, task) = call.tx, parse(text)
    admission.check_request(dataclasses.replace(call, latest=None), task or text)
    site = _site_of(call)
    may_pick = isinstance(target, Link) and not choices.has_workspace(tx, call.home)
    usual = site.workspace if site else None
    others = (
        workspaces.candidates(tx, call.agent, call.sender.id, besides=usual) if may_pick else ()
    )
    if not (site or others):
        raise Refusal("no_workspace")
    job = Checkout(
        bot=call.place.bot,
        message=call.message,
        agent=call.agent,
        site=site,
        others=others,
        target=target,
        task=task,
        request=new_places.post_if_invisible(call, f"/checkout {text}"),
    )
    schedule(tx, job, call.requester, holds=True)


def _site_of(call: Call) -> Worksite | None:
    """The workspace of the session here, or else the one that a new session would get."""
    tx, session = call.tx, call.open_session
    name = session_config.workspace_name(tx.config, session) if session else None
    if not (chosen := choices.workspace(tx, call.home, name or None)):
        return None
    there, wanted = placement.name_of(*chosen), choices.host(tx, call.home)
    host = placement.choose(tx, call.agent, there, person=call.sender.id, wanted=wanted)
    return Worksite(host, new_id(), chosen[0], replace(chosen[1], name=there))


@dataclasses.dataclass(frozen=True, slots=True)
class _Found:
    site: Worksite
    upstream: Upstream
    number: int | None = None
    name: str | None = None
    """This and `number` are those of the branch's open pull request."""


class Checkout(Job, frozen=True, kw_only=True, tag="checkout"):
    bot: str
    message: Message
    agent: str
    site: Worksite | None
    others: tuple[Worksite, ...]
    """The workspaces that a link may pick instead."""
    target: Target
    task: str
    request: str | None
    """The key of the post that shows a command which left no message."""

    deadline = branches.DEADLINE

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if self.request:
            await new_places.until_posted(gateway, self.bot, self.request)
        try:
            found = await self._find(gateway, key)
        except HostAway:
            raise
        except branches.ERRORS as error:
            return partial(self._refuse, error)
        if failure := await branches.sandbox_problem(gateway, key, found.site, self.agent):
            return partial(self.give_up, failure=failure)
        return partial(self._end, found)

    async def _find(self, gateway: Gateway, key: str) -> _Found:
        if isinstance(self.target, str):
            assert self.site
            site, forge = self.site, None
            with suppress(NoAccess):  # Git may still have a login of its own.
                forge = await access.forge_of(gateway, key, site)
            upstream, pull = await branches.named(gateway, key, site, forge, self.target)
        else:
            site, forge = await self._forge(gateway, key)
            number = self.target if isinstance(self.target, int) else self.target.number
            pull = await within(material.DEADLINE, forge.pull_request(number))
            upstream = await branches.of_pull_request(gateway, key, site, forge, pull)
        if not (forge and pull):
            return _Found(site, upstream)
        return _Found(site, upstream, pull.number, material.name_of(forge, pull.number))

    async def _forge(self, gateway: Gateway, key: str) -> tuple[Worksite, Forge]:
        site, found = self.site, [self.target] if isinstance(self.target, Link) else []
        forge = await access.forge_of(gateway, key, site) if site else None
        if site and forge and workspaces.in_repository(forge, found) == found:
            return site, forge
        if other := await workspaces.holding(gateway, key, self.others, found):
            return other
        if not site:
            raise Refusal("no_workspace")
        raise Refusal("start_elsewhere" if forge else "start_no_forge", workspace=site.workspace)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        self._refuse(link.Failed(failure.kind, failure.subject, failure.output), tx)
        return True

    def _refuse(self, error: Exception, tx: Transaction) -> None:
        if self.bot in tx.bots:
            call = self._call(tx)
            assert call.change
            why = branches.explanation(tx, call.place, error)
            failed_changes.report(tx, call.place, call.change, why)

    def _end(self, found: _Found, tx: Transaction) -> None:
        if self.bot in tx.bots:
            call = self._call(tx)
            call.attempt(partial(self._begin, call, found))

    def _call(self, tx: Transaction) -> Call:
        call = Call.of(tx, self.bot, self.message)
        change = failed_changes.Change(call.sender.id, "checkout", call.choice_thread)
        return dataclasses.replace(call, change=change)

    def _begin(self, call: Call, found: _Found) -> str:
        tx, site = call.tx, found.site
        call.require(Role.MEMBER)  # They may have lost their grant meanwhile.
        if self.request:
            call = new_places.below_post(call, self.request)
        if not (spec := choices.as_configured(tx.config, site.workspace, site.spec)):
            raise Refusal("no_workspace")
        ending = (*call.open_sessions, *call.guests_sessions)
        lifecycle.close_all(tx, ending, call.sender.id, state="replaced")
        title = self.task or found.upstream.branch
        session = admission.begin(call, title, workspace=site.workspace, host=site.host)
        choices.use_up(tx, call.place, call.sender.id, session)
        lifecycle.set_workspace(session, site.workspace, spec)
        lifecycle.start_on(tx, session, found.upstream)
        session.pull_request = found.number
        there = dataclasses.replace(call.place, thread=call.place.thread or call.home.thread)
        posts.say(tx, there, branches.announcement(tx, session, found.upstream, found.name))
        if not self.task:
            return "checkout"
        return admission.admit(dataclasses.replace(call, latest=session), self.task)
