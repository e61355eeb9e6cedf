"""Keeps each session's agent, and takes the session's turns through it."""
