"""Puts the layers and the features together, and starts and stops them."""
