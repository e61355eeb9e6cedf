"""Long jobs and timers that wake an agent when they end."""
