"""What the router adds to the gateway, declared as a feature's additions are."""

from bot.core import member_lists, spare_cards, withdrawals
from bot.core.feature import Feature
from bot.core.hooks import UNTIL_READY
from bot.core.transaction import Transaction
from bot.router import (
    automated_turns,
    inbound,
    name_learning,
    new_places,
    pairing,
    session_groups,
    typed_verdicts,
    welcome,
    workspace_picker,
)
from bot.sessions.hooks import AUTOMATED_TURN_ENDED


def _start(tx: Transaction) -> None:
    name_learning.load(tx)
    pairing.offer_codes(tx)


FEATURE = Feature(
    jobs=(
        inbound.CheckPresence,
        inbound.LookUpCommand,
        new_places.CreateGroup,
        new_places.CreateThread,
        session_groups.GenerateTitle,
        session_groups.SyncGroup,
        spare_cards.RetireSpares,
        typed_verdicts.AwaitCard,
        welcome.Welcome,
        withdrawals.Withdraw,
        workspace_picker.FindWorkspaces,
    ),
    listeners=(
        # Or the first messages of the people in those lists would be a stranger's.
        UNTIL_READY.listen(member_lists.refresh_all),
        AUTOMATED_TURN_ENDED.listen(automated_turns.release_session),
    ),
    tasks=(member_lists.keep_fresh, name_learning.keep_learning, session_groups.run_archiving),
    on_start=_start,
)
