"""What retention adds to the gateway."""

from bot.core.feature import Feature
from bot.features.retention import sweep

FEATURE = Feature(tasks=(sweep.run_retention,))
