"""What receipts add to the gateway. The host is what marks the commits."""

from bot.core.feature import Feature
from bot.features.receipts.command import Blame, blame

FEATURE = Feature(commands=(blame,), jobs=(Blame,))
