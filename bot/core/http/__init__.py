"""The HTTP server, its guard and its token."""
