import secrets


def new_id() -> str:
    """A random id, so that no button or late result of another database or session matches it."""
    return secrets.token_hex(8)
