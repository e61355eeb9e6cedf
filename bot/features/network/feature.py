"""What allowing hosts adds to the gateway."""

from bot.core.feature import Feature
from bot.core.transaction import Transaction
from bot.features.network import card, commands, grants
from bot.sessions.hooks import CARD_EXTRAS, HOST_CONNECTED, HOST_REFUSED, INSTRUCTIONS
from storage.tables import Session

_BRIEFING = (
    "You work in a sandbox that reaches the network through an HTTP proxy, and only the hosts on "
    "a list. If the proxy answers with status 403, the host is not allowed. People see that on "
    "your card, and an owner can allow it there. Say which host you need, and why. Programs "
    "that ignore the proxy, such as ssh, psql and an older Node's fetch, cannot resolve a name or "
    "connect unless the operator lists it as `name:port` under `network:` in bot.yaml. Nobody "
    "sees that on your card, so say it."
)


def _briefing(tx: Transaction, session: Session) -> str:
    """Many programs show only the status of a proxy's refusal, and not its reason."""
    return _BRIEFING if session.sandbox else ""


FEATURE = Feature(
    commands=(commands.network,),
    buttons=(commands.allow_host,),
    listeners=(
        HOST_CONNECTED.listen(grants.tell_host),
        HOST_REFUSED.listen(card.add_refusal),
        CARD_EXTRAS.listen(card.refusals_part),
        INSTRUCTIONS.listen(_briefing),
    ),
    tasks=(grants.tell_own_port,),
)
