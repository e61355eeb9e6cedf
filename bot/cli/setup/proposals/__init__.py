"""Proposes a workspace's `setup`, `check` and allow rules from its files, and runs none of them."""
