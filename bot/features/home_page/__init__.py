"""A person's page on the platform, with what waits for them and with their sessions."""
