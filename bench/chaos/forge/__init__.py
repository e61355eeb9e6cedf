"""The part of the campaign in which people carry changes to merged pull requests."""
