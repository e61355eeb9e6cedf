"""What reviews, races, merges and goals add to the gateway."""

from bot.core.feature import Feature
from bot.core.hooks import RESTORE_COMING
from bot.features.flows import (
    commands,
    engine,
    goal,
    goal_command,
    merge,
    race,
    restores,
    review,
    reviewer,
    session_review,
    spec_changes,
    specification,
    stopping,
)
from bot.router.hooks import STOP_SAID, TAKES_REPLY, WAITING_FOR
from bot.sessions import hooks

FEATURE = Feature(
    commands=(
        commands.start_review,
        commands.start_race,
        commands.start_merge,
        goal_command.set_goal,
    ),
    buttons=(
        commands.choose,
        commands.show_diff,
        commands.choose_merge,
        commands.choose_pull_request,
    ),
    tools=(goal.finish_goal, reviewer.submit_review, review.answer_finding),
    jobs=(engine.CheckFlow, engine.RunStep, engine.Abandon, restores.Retire),
    stored_types=(
        goal.Goal,
        merge.Merge,
        race.Race,
        review.Review,
        session_review.SessionReview,
        specification.SpecReview,
    ),
    listeners=(
        hooks.AUTOMATED_TURN_ENDED.listen(lambda tx, ended: engine.on_turn(tx, ended.turn)),
        hooks.TURN_FOLLOWED.listen(lambda tx, followed: engine.on_turn(tx, followed.turn)),
        hooks.CHECKS_WAIT.listen(engine.check_wait),
        hooks.SESSION_MOVING.listen(engine.on_move),
        hooks.TURN_ENDED.listen(goal.on_message),
        hooks.SESSION_CLOSED.listen(goal.on_close),
        TAKES_REPLY.listen(spec_changes.take),
        STOP_SAID.listen(stopping.stop_here),
        WAITING_FOR.listen(commands.waiting_for),
        RESTORE_COMING.listen(restores.stop_all),
    ),
    on_restore=restores.outdate_all,
)
