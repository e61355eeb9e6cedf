"""Follows the bots and agents that bot.yaml renames."""
