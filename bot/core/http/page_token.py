"""The secret in the link that opens the web chat and the console."""

import secrets

PAGE_TOKEN = "secrets", "token"
"""The collection and the key under which the web chat's store holds the page's token."""


TOKEN_CHECK_SECONDS = 5
"""How often the server reads that again, since a command on another machine may replace it."""


def new_page_token() -> str:
    return secrets.token_urlsafe(32)
