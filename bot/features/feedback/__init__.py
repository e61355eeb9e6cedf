"""Thumbs up and down on answers, and comments to go with them."""
