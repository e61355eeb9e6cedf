"""A schedule that someone has asked for, and making it once its time is certain."""

from typing import Self

from msgspec import Struct

from bot.base.timing import Timing
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.schedules import changes
from bot.router.call import Call
from connectors.model import Person
from storage import schedules
from storage.tables.schedules import Schedule

MAX_BY_AGENTS = 5
"""The most schedules that agents may have made for one person at a time."""


class AgentTurn(Struct, frozen=True):
    """The turn whose agent asked for a schedule, and what the schedule inherits from it."""

    id: str
    permissions: str
    depth: int = 0
    is_outsider: bool = False


class Draft(Struct, frozen=True, kw_only=True):
    """All of a schedule but its time and its task. It is stored with a proposal."""

    place: Place
    home: Place
    seat: str | None
    asker: Person
    is_quiet: bool
    is_fresh: bool
    made_in: AgentTurn | None = None

    @classmethod
    def of(
        cls, call: Call, *, is_quiet: bool, is_fresh: bool, made_in: AgentTurn | None = None
    ) -> Self:
        if len(call.addressed.names) > 1:
            raise Refusal("one_member")
        return cls(
            place=call.place,
            home=call.home,
            seat=call.seat,
            asker=call.sender,
            is_quiet=is_quiet,
            is_fresh=is_fresh,
            made_in=made_in,
        )

    def call(self, tx: Transaction) -> Call:
        """The asker, with the rights that they have now."""
        call = Call.at(tx, self.place, self.asker).living_at(self.home)
        return call.to(self.seat) if self.seat else call

    def build(self, call: Call, timing: Timing, task: str) -> Schedule:
        """The schedule, not yet stored. Raises `Refusal` if the asker may not have it."""
        schedule = changes.draft(call, timing, task, is_quiet=self.is_quiet, is_fresh=self.is_fresh)
        if turn := self.made_in:
            theirs = schedules.of_bot(call.tx.db, self.home.bot, author=self.asker.id)
            if sum(bool(one.made_in) and not one.is_over for one in theirs) >= MAX_BY_AGENTS:
                raise Refusal("too_many_by_agents", limit=MAX_BY_AGENTS)
            schedule.made_in, schedule.permissions = turn.id, turn.permissions
            schedule.depth, schedule.is_outsider = turn.depth, turn.is_outsider
        return schedule
