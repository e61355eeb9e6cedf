"""Turns that other programs start, and the events that are sent to other programs."""
