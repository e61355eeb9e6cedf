"""A reaction on each request, which shows that the bot has taken it, and then how it ended."""
