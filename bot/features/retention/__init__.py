"""Deletes what has outlived its use, a little at a time."""
