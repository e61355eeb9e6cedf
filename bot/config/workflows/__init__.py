"""The `workflows` section."""
