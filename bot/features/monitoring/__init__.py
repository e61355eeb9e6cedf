"""Watches agents, connections, the machine and the database, and alerts the owners."""
