"""Puts an answer into words, as Markdown for a chat or as plain text for a terminal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bot.base.translations import Markdown, Translator, code, one_line
from bot.features.receipts.attribution import Origins
from bot.features.receipts.locations import Location
from bot.features.receipts.receipt import FROM_OUTSIDE, TYPED, Receipt
from bot.link.receipts import Commit, Untraced
from bot.sessions.approval_card import gist_of
from connectors.markdown import literal
from storage.tables import Approval, Turn
from storage.tables.askers import Origin

MAX_WORDS, MAX_OTHER_WORDS = 1500, 300
"""Characters that are shown of the request, and of any other message."""
MAX_LISTED = 10

_VERDICTS = {"allowed": "allowed", "turn": "allowed_turn", "lapsed": "allowed_turn"}
_VERDICTS |= {"always": "always", "kept": "always", "denied": "denied", "answered": "answered"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Wording:
    i18n: Translator
    local: Callable[[float], datetime]
    mask: Callable[[str], str]
    """Applied before a text is cut or escaped, after which a secret would not be known again."""
    is_for_operator: bool = False
    """It is plain text, for someone who can read the whole database anyway."""

    def untraced(self, where: Location, why: Untraced) -> str:
        detail = ", ".join(map(self._code, why.detail.split("\n")))
        values = {"count": why.detail, "files": self._ready(detail)}
        said = self._say(why.reason, file=self._code(where.file), **values)
        return "\n\n".join((said, *([self._say("stale")] if why.is_stale else [])))

    def without_receipt(self, where: Location, origins: Origins, why: str) -> str:
        return "\n\n".join((*self._heading(where, origins), self._say(why)))

    def receipt(self, where: Location, origins: Origins, receipt: Receipt, link: str | None) -> str:
        doubt = [] if receipt.certainty == "confirmed" else [self._say(receipt.certainty)]
        facts = *self._agent(receipt), *self._decisions(receipt), *self._thread(receipt, link)
        listed = "\n".join(f"- {fact}" for fact in facts)
        return "\n\n".join((*self._heading(where, origins), *doubt, *self._words(receipt), listed))

    def _heading(self, where: Location, origins: Origins) -> Iterator[str]:
        shown, original = origins.shown, origins.original and origins.original.commit
        place = self._code(str(where))
        if shown.base:
            place = self._say("on_base", place=place, base=self._code(shown.base))
        if not shown.commit:
            yield self._say("not_committed", place=place)
            return
        yield self._say("committed", place=place, **self._commit(shown.commit))
        if original and original.id != shown.commit.id:
            yield self._say("before_merge", **self._commit(original))
        if shown.is_stale:
            yield self._say("stale")

    def _commit(self, commit: Commit) -> dict[str, str]:
        return {
            "commit": self._code(commit.id[:7]),
            "subject": self._cut(commit.subject, 100),
            "author": self._cut(commit.author, 80),
            "time": self._time(commit.authored_at),
        }

    def _words(self, receipt: Receipt) -> Iterator[str]:
        turn, request, origin = receipt.turn, receipt.request, receipt.origin
        if origin not in TYPED:
            yield self._say(f"origin_{origin}", who=self._name(receipt, turn.asker))
        if request:
            is_opening = origin is Origin.FORGE or request.origin not in (origin, *TYPED)
            yield from self._quote(receipt, request, "began" if is_opening else "asked", MAX_WORDS)
        else:
            yield self._say("words_deleted")
        for added in receipt.additions[:MAX_LISTED]:
            yield from self._quote(receipt, added, "added", MAX_OTHER_WORDS)
        if receipt.opening and receipt.opening.origin in TYPED:
            yield from self._quote(receipt, receipt.opening, "began", MAX_OTHER_WORDS)

    def _quote(self, receipt: Receipt, turn: Turn, key: str, limit: int) -> Iterator[str]:
        who, time = self._name(receipt, turn.asker), self._time(turn.created_at)
        if turn.origin in FROM_OUTSIDE and not self.is_for_operator:
            yield self._say("words_outside", who=who, time=time)
            return
        yield self._say(key, who=who, time=time)
        words = self.mask(turn.prompt[: 2 * limit]).strip()
        words = words if len(words) <= limit else f"{words[:limit]}…"
        rows = (row if self.is_for_operator else literal(row) for row in words.splitlines())
        yield "\n".join(f"> {row}" for row in rows) or self._say("only_files")

    def _agent(self, receipt: Receipt) -> Iterator[str]:
        turn, agent = receipt.turn, receipt.turn.agent or receipt.session.agent
        key = "agent_and_model" if receipt.model else "agent"
        yield self._say(key, agent=self._code(agent), model=self._code(receipt.model))
        if not (spent := self.i18n.spend(turn.tokens, turn.cost, turn.is_estimate)):
            yield self._say("no_cost" if turn.ended_at else "still_running")
        elif receipt.total:
            total = " · ".join(self.i18n.spend(*receipt.total))
            yield self._say("cost_of_both", cost=" · ".join(spent), total=total)
        else:
            yield self._say("cost", cost=" · ".join(spent))

    def _decisions(self, receipt: Receipt) -> Iterator[str]:
        if receipt.plan_approver:
            yield self._say("plan", who=self._name(receipt, receipt.plan_approver))
        verdicts = [it for it in receipt.approvals if it.verdict in _VERDICTS]
        yield from (self._verdict(receipt, approval) for approval in verdicts[:MAX_LISTED])
        if len(verdicts) > MAX_LISTED:
            others = {self._name(receipt, it.decided_by or "") for it in verdicts[MAX_LISTED:]}
            yield self._say("more", count=len(verdicts) - MAX_LISTED, who=", ".join(sorted(others)))
        if not verdicts:
            yield self._say("no_approvals", mode=self._code(receipt.turn.mode or "auto"))
        if not (merge := receipt.merge):
            return
        if merge.approvers:
            yield self._say("reviewed", who=", ".join(merge.approvers[:MAX_LISTED]))
        who = self._name(receipt, merge.person) if merge.person else merge.login
        key = "merged_here" if not merge.url else "merged" if who else "merged_by_unknown"
        yield self._say(key, who=who, url=self._link(merge.url))

    def _verdict(self, receipt: Receipt, approval: Approval) -> str:
        # The chat's card has shown as much. The reason for a denial was said to the agent alone.
        what = self._code(self._cut(gist_of(approval), 80))
        who = self._name(receipt, approval.decided_by or "")
        return self._say(_VERDICTS[approval.verdict], who=who, what=what)

    def _thread(self, receipt: Receipt, link: str | None) -> Iterator[str]:
        if link:
            yield self._say("thread", url=self._link(link))
        elif self.is_for_operator:
            place = receipt.place
            ids = filter(None, (place.bot, place.chat, place.address.thread))
            yield self._say("thread", url=" ".join(ids))
        yield self._say("turn", turn=self._code(receipt.turn.id))

    def _name(self, receipt: Receipt, person: str) -> str:
        return receipt.names.get(person, person)

    def _time(self, at: float) -> str:
        try:
            return self.local(at).strftime("%Y-%m-%d %H:%M")
        except (OverflowError, ValueError, OSError):  # A commit can claim any time.
            return "?"

    def _cut(self, text: str, limit: int) -> str:
        return one_line(self.mask(text), limit)

    def _code(self, text: str) -> str:
        return text if self.is_for_operator else code(text)

    def _link(self, url: str) -> str:
        return url if self.is_for_operator else Markdown(f"<{url}>")

    def _ready(self, text: str) -> str:
        return text if self.is_for_operator else Markdown(text)

    def _say(self, key: str, **values: Any) -> str:
        say = self.i18n.plain if self.is_for_operator else self.i18n.markdown
        return say(f"blame.{key}", **values)
