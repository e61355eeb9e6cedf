"""What waiting for a usage limit adds to the gateway."""

from bot.core.feature import Feature
from bot.core.hooks import CLOCK_JUMPED
from bot.features.usage_limits import cards, clocks, commands, failed_turns, holds, tracking
from bot.router.hooks import STATUS_EXTRAS, TAKES_CONTINUE
from bot.sessions import hooks
from storage import usage_limits

FEATURE = Feature(
    buttons=(commands.continue_then, commands.try_now),
    jobs=(tracking.Review, clocks.FindZone),
    listeners=(
        hooks.BLOCKS_TURN.listen(holds.blocks),
        hooks.HOLDS_TURN.listen(failed_turns.drop_overtaken),
        hooks.TURN_ENDED.listen(tracking.note_ending),
        hooks.TURN_ENDED.listen(failed_turns.offer_again),
        hooks.CARD_EXTRAS.listen(cards.on_waiting),
        hooks.ENDED_EXTRAS.listen(cards.on_failed),
        STATUS_EXTRAS.listen(cards.in_status),
        TAKES_CONTINUE.listen(commands.take_continue),
        CLOCK_JUMPED.listen(tracking.review_all),
    ),
    on_restore=lambda db, _: usage_limits.remove_all(db),
)
