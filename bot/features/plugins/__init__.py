"""Plugins. Each runs in a process of its own, which the gateway can end whatever it does.

In that process run `worker`, `loader`, `settings`, `plugin`, `declarations`, `store` and `channel`.
`values` and `wire` are what it shares with the gateway, where the other modules run.
"""
