"""Several agents in one chat, which hear each other and pass work on."""
