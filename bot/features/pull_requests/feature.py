"""What pull requests add to the gateway."""

from bot.core.feature import Feature

FEATURE = Feature()
