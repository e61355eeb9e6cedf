"""Recognises a usage limit, and learns when it resets."""
