"""`crewline setup`: from nothing to a bot.yaml that works."""
