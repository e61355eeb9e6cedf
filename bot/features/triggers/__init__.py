"""Turns that are started from outside, and events that are sent there."""
