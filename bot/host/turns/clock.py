"""The host's one clock for stalls and idleness. Its housekeeping keeps it ticking."""

from bot.base.clock import Clock

CLOCK = Clock()
