"""What pull requests add to the gateway."""

from bot.core.feature import Feature
from bot.core.gateway import Gateway
from bot.core.hooks import GIT_LOGIN
from bot.features.flows.hooks import PROPOSE, TAKES_REVIEW
from bot.features.pull_requests import access
from bot.features.pull_requests.following import (
    buttons,
    endings,
    merging,
    poller,
    restores,
    round_turns,
    stages,
    tracking,
)
from bot.features.pull_requests.opening import commands, locks, tool
from bot.features.pull_requests.reviewing import lookup, pull_review
from bot.features.pull_requests.starting import branches, checkout, linked_turns, workspaces
from bot.router.hooks import PICKS_WORKSPACE
from bot.sessions import hooks
from connectors.http import Server


def _mount(gateway: Gateway, server: Server) -> None:
    from bot.features.pull_requests import webhooks

    webhooks.mount(gateway, server)


FEATURE = Feature(
    commands=(commands.pull_request, checkout.checkout),
    buttons=(
        commands.pull_request_this,
        *(buttons.merge, buttons.show_diff, buttons.go_on, buttons.skip, buttons.stop_following),
    ),
    tools=(tool.open_pull_request, round_turns.answer_comment),
    jobs=(
        *(checkout.Checkout, linked_turns.ReadLinks, workspaces.PickByLink),
        *(commands.OpenPullRequest, tool.AskPermission, tool.OpenIfAllowed, locks.ReleaseTurn),
        *(stages.RunStage, merging.ShowDiff, merging.Merge, endings.DeleteBranch),
        lookup.LookUp,
    ),
    stored_types=(pull_review.PullReview,),
    listeners=(
        GIT_LOGIN.listen(access.git_login),
        # Starting
        PICKS_WORKSPACE.listen(workspaces.pick_by_link),
        hooks.HOLDS_TURN.listen(linked_turns.hold),
        hooks.HOLDS_STEERING.listen(linked_turns.hold_steering),
        hooks.TURN_CONTEXT.listen(branches.brief),
        # Opening
        PROPOSE.listen(commands.propose),
        hooks.APPROVAL_DECIDED.listen(tool.on_decided),
        hooks.HOLDS_TURN.listen(locks.hold_turn),
        # Following
        hooks.KEEPS_CHECKOUT.listen(tracking.keeps_checkout),
        hooks.INCOMING.listen(round_turns.incoming_for),
        hooks.HOLDS_TURN.listen(round_turns.hold_turn),
        hooks.AUTOMATED_TURN_ENDED.listen(lambda tx, ended: round_turns.on_turn(tx, ended.turn)),
        hooks.TURN_FOLLOWED.listen(lambda tx, followed: round_turns.on_turn(tx, followed.turn)),
        # Reviewing
        TAKES_REVIEW.listen(lookup.take_link),
    ),
    tasks=(poller.run, access.close_clients),
    routes=_mount,
    on_restore=restores.skip_the_past,
)
