"""A sandbox's way to the network: the list, the proxy that enforces it, and forwarded ports."""
