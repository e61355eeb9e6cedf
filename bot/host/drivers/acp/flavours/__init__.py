"""What is particular to each known agent, above all how it is made to ask.

Running agents hold the paths of `kimi_hook.py` and `opencode_plugin.js`, so these must not move.
"""
