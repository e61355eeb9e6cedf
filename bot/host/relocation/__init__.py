"""Follows a workspace's folder that has moved."""
