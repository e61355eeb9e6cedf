"""The user's settings of each flavour, as a sandbox gets them. Everything here blocks.

A flavour first puts the bridged MCP servers in. Its `keep_out` then takes the credentials out.
"""
