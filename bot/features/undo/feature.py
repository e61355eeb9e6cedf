"""What undoing adds to the gateway."""

from bot.core.feature import Feature
from bot.features.undo import commands, conversation, lost_turns, reverts
from bot.features.undo.card import changes_of
from bot.sessions.hooks import ENDED_EXTRAS, HOLDS_TURN, TURN_CONTEXT, TURN_ENDED
from storage import undos

FEATURE = Feature(
    commands=(commands.undo,),
    buttons=(commands.undo_this,),
    jobs=(reverts.Revert, lost_turns.ListChanges),
    listeners=(
        ENDED_EXTRAS.listen(changes_of),
        HOLDS_TURN.listen(reverts.hold_turn),
        TURN_CONTEXT.listen(conversation.news),
        TURN_ENDED.listen(lost_turns.ask_for_changes),
    ),
    on_restore=lambda db, _: undos.drop_pending(db),
)
