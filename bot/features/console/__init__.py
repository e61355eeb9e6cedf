"""The console, /healthz and /metrics. A gateway without the web server imports only its command."""
