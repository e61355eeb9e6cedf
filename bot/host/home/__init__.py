"""Furnishes a confined session's home with a chosen part of its user's."""
