"""The HTTP server. It is imported only if bot.yaml leaves it on."""
