"""Facts that a team has told the bot to keep, and gives to its agents."""
