"""Shows the hosts that a sandbox refused, and lets owners allow them from a chat."""
