"""The two forms of signature: GitHub's, and that of Standard Webhooks."""

import base64
import hmac
import re
from collections.abc import Mapping

TOLERANCE = 5 * 60
"""Seconds by which a Standard Webhooks timestamp may be off."""
MIN_KEY_BYTES = 16


def is_same(given: str, expected: str) -> bool:
    """Compare two strings in constant time, whatever characters a header holds."""
    return hmac.compare_digest(*(text.encode(errors="replace") for text in (given, expected)))


def is_github_signed(secret: str, body: bytes, signature: str) -> bool:
    """Check a GitHub-style signature. Many senders use the form, some without its prefix."""
    expected = hmac.digest(secret.encode(), body, "sha256").hex()
    return is_same(signature.lower().removeprefix("sha256="), expected)


def standard_key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < MIN_KEY_BYTES:
        raise ValueError(
            f"write whsec_ and at least {MIN_KEY_BYTES} bytes in base64; "
            '`echo "whsec_$(openssl rand -base64 32)"` makes one'
        )
    return key


def standard_headers(secret: str, message_id: str, body: bytes, now: float) -> dict[str, str]:
    timestamp = str(int(now))
    signed = f"{message_id}.{timestamp}.".encode(errors="replace") + body
    signature = base64.b64encode(hmac.digest(standard_key(secret), signed, "sha256")).decode()
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{signature}",
    }


def is_standard_signed(secret: str, body: bytes, headers: Mapping[str, str], now: float) -> bool:
    message_id, timestamp = headers.get("webhook-id"), headers.get("webhook-timestamp", "")
    if not (message_id and re.fullmatch("[0-9]{1,12}", timestamp)):
        return False
    expected = standard_headers(secret, message_id, body, int(timestamp))["webhook-signature"]
    # There are several while the sender changes its secret.
    given = headers.get("webhook-signature", "").split()
    return abs(now - int(timestamp)) <= TOLERANCE and any(is_same(one, expected) for one in given)
