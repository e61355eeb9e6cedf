"""Shows what a pull request would merge, and merges it at the commit that a person has seen."""

import asyncio
from contextlib import suppress

from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.pull_requests import access
from bot.features.pull_requests.following import tracking
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError, Unavailable
from bot.features.pull_requests.forges.model import PullRequest
from bot.link import messages as link
from bot.link.repository import Compare
from bot.sessions import diffs
from bot.sessions.failures import say_failure

LOOK_AFTER = 0.0, 0.5, 1.0, 2.0, 4.0, 8.0
"""Seconds between looks at a pull request whose mergeability the forge is still working out."""


class ShowDiff(Job, frozen=True, tag="pull_diff"):
    pull_request: str
    place: Place

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not ((remote := await tracking.look_up(gateway, self.pull_request)) and remote.site):
            return lambda tx: self._refuse(tx, "late_forgotten")
        try:
            tips = await remote.fetch_tips(gateway, f"{key}-fetch")
            compare = Compare(tips.target, tips.head)
            changes = await remote.site.perform(gateway, key, compare, link.Changes)
        except link.Failed as error:
            return say_failure(self.place, error.failure)
        except (ForgeError, Unavailable) as error:
            reason = str(error)
            return lambda tx: self._refuse(tx, "pull_forge", reason=reason)
        return await diffs.show(gateway, self.place, key, changes)

    def _refuse(self, tx: Transaction, why: str, **values: str) -> None:
        posts.say(tx, self.place, tx.i18n(self.place).markdown(f"refusal.{why}", **values))


class Merge(Job, frozen=True, tag="pull_merge"):
    """It never waits out an outage, since nobody expects a merge hours after their click."""

    pull_request: str
    commit: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (remote := await tracking.look_up(gateway, self.pull_request)):
            return self.end
        method, refusal = access.settings_of(gateway, remote.workspace).merge_method, None
        try:
            await self._merge(await remote.forge(gateway), remote.pull.number, method)
        except Refusal as error:
            refusal = error
        except ForgeError as error:
            refusal = Refusal("pull_merge_refused", reason=str(error))
        except Unavailable:
            refusal = Refusal("pull_merge_unanswered")
        return lambda tx: self._report(tx, refusal)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        self._report(tx, Refusal("pull_merge_unanswered"))
        return True

    async def _merge(self, forge: Forge, number: int, method: str | None) -> None:
        # A forge lets an administrator's token pass its protections, so we look for ourselves.
        if (pull := await _settled(forge, number)).state != "open":
            return
        if pull.commit != self.commit:
            raise Refusal("pull_moved")
        if pull.is_draft or pull.mergeability != "clean":
            raise Refusal(f"pull_is_{'draft' if pull.is_draft else pull.mergeability}")
        try:
            await forge.merge(number, self.commit, method)
        except (Unavailable, ForgeError):
            with suppress(Unavailable, ForgeError):
                if (await forge.pull_request(number)).state == "merged":
                    return
            raise

    def _report(self, tx: Transaction, refusal: Refusal | None) -> None:
        if not (followed := tracking.load(tx, self.pull_request)):
            return
        with tracking.changing(followed):
            followed.progress.is_merging = False
            if refusal:
                said = followed.i18n.markdown(f"refusal.{refusal.reason}", **refusal.values)
                posts.say(tx, followed.place, said)
            if refusal and refusal.reason != "pull_merge_unanswered":
                followed.progress.decided_by = None
        tracking.read_soon(followed)


async def _settled(forge: Forge, number: int) -> PullRequest:
    for pause in LOOK_AFTER:
        await asyncio.sleep(pause)
        pull = await forge.pull_request(number)
        if pull.state != "open" or pull.mergeability != "unknown":
            break
    return pull
