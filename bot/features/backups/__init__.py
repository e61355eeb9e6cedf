"""Restores a backup in place of the database."""
