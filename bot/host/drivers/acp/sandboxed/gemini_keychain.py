"""The file in which Gemini keeps a typed API key, on a machine that has no keychain."""

import hashlib
import json
import os
import pwd
import socket

FILE = "gemini-credentials.json"


def api_key(stored: str) -> str:
    """The key in that file's text, or nothing if it holds none that this user can read here."""
    if not stored:
        return ""
    from Crypto.Cipher import AES

    try:
        salt = f"{socket.gethostname()}-{pwd.getpwuid(os.geteuid()).pw_name}-gemini-cli".encode()
        key = hashlib.scrypt(b"gemini-cli-oauth", salt=salt, n=2**14, r=8, p=1, dklen=32)
        nonce, tag, data = map(bytes.fromhex, stored.split(":"))
        services = json.loads(AES.new(key, AES.MODE_GCM, nonce=nonce).decrypt_and_verify(data, tag))
        entry = json.loads(services["gemini-cli-api-key"]["default-api-key"])
        return str(entry["token"]["accessToken"])
    except (ValueError, LookupError, TypeError):
        return ""
