"""The skills that the gateway gives to sessions, as this host keeps them for its agents."""
