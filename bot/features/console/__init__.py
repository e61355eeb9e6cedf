"""The console, /healthz and /metrics. A gateway without the web server imports none of it."""
