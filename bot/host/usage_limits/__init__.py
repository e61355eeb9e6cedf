"""Reads the reset time of a usage limit from words and from headers."""
