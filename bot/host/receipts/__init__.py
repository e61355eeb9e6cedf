"""Marks the commits that agents make with their turns, and traces a line back to its commit."""
