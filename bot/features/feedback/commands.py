"""Thumbs on an answer, and a comment to go with them."""

from bot.base.parameters import Text
from bot.base.roles import Role
from bot.core.commands import Category, Reply, button, command
from bot.core.refusals import Refusal
from bot.router.call import Call
from bot.sessions import card, hooks
from storage import sessions, turns

MAX_COMMENT = 2000


@button("rate", role=Role.GUEST)
def rate(call: Call, target: str) -> None:
    tx, (turn_id, _, thumb) = call.tx, target.partition(":")
    _require_feedback(call)
    from storage.tables.feedback import Feedback, Rating

    turn = turns.get(tx.db, turn_id)
    if not turn or sessions.of(tx.db, turn).bot != call.place.bot:
        raise Refusal("late_forgotten")
    rating: Rating = "up" if thumb == "up" else "down"
    given = tx.db.get(Feedback, (turn.id, call.sender.id))
    is_news = not given or given.rating != rating
    # Also for the same thumb again, which is how a comment gets to an earlier answer.
    latest = Feedback(
        turn_id=turn.id,
        person=call.sender.id,
        rating=rating,
        comment=given.comment if given else "",
        rated_at=tx.now,
    )
    given = tx.db.merge(latest)
    if is_news:
        card.draw(tx, turn)
        hooks.FEEDBACK_GIVEN.send(tx, given)


# Not /feedback, which Slack keeps for itself, and would send to its own support.
@command("comment", Category.CHAT, role=Role.GUEST)
def comment(call: Call, text: Text) -> Reply:
    """Add a comment to your last thumbs up or down in this chat."""
    _require_feedback(call)
    from storage import feedback

    if len(text) > MAX_COMMENT:
        raise Refusal("comment_too_long", limit=MAX_COMMENT)
    given = feedback.latest_by(call.tx.db, call.sender.id, call.place.bot, call.place.chat)
    if not given:
        raise Refusal("nothing_rated")
    given.comment = call.tx.config.mask.text(text)
    hooks.FEEDBACK_GIVEN.send(call.tx, given)
    return call.i18n.markdown("feedback.noted")


def _require_feedback(call: Call) -> None:
    if not call.tx.config.cards.feedback:
        raise Refusal("feedback_off")
