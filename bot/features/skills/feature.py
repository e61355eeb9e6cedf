"""What this feature adds to the gateway."""

from bot.core.feature import Feature

FEATURE = Feature()
