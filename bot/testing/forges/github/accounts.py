"""GitHub's operations on accounts, apps and repositories."""

import secrets
import time
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.testing.forges.github.calls import REPO, ApiCall, GitHubError, Operations, found
from bot.testing.forges.github.shapes import APP, APP_ID, INSTALLATION, Json, Shapes, stamp
from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import World

APP_ACCOUNT = f"{APP}[bot]"
APP_PATHS = "/app", f"{REPO}/installation", "/app/installations/{installation_id}/access_tokens"
"""These take the app's JWT, and no token."""


@cache
def _app_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def app_settings() -> Json:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    key = _app_key().private_bytes(*form, serialization.NoEncryption())
    return {"id": str(APP_ID), "private_key": key.decode()}


def check_jwt(token: str) -> None:
    try:
        claims = jwt.decode(
            token, _app_key().public_key(), ["RS256"], {"verify_exp": False, "verify_iat": False}
        )
    except jwt.PyJWTError:
        raise GitHubError(401, "A JSON web token could not be decoded") from None
    now = time.time()
    if claims["iss"] != str(APP_ID) or not claims["iat"] <= now < claims["exp"] <= now + 600:
        raise GitHubError(401, "The token's 'iss', 'iat' or 'exp' is not valid")


class Accounts:
    def __init__(self, world: World, shapes: Shapes, admins: set[str]) -> None:
        self._world = world
        self._shapes = shapes
        self._admins = admins
        self.installation_tokens: dict[str, float] = {}
        """When each expires."""

    def operations(self) -> Operations:
        return {
            ("GET", "/user"): self._user,
            ("GET", APP_PATHS[0]): self._app,
            ("GET", APP_PATHS[1]): self._installation,
            ("POST", APP_PATHS[2]): self._issue_token,
            ("GET", REPO): self._repository,
            ("GET", REPO + "/collaborators/{username}/permission"): self._permission,
            ("DELETE", REPO + "/git/refs/{ref}"): self._delete_ref,
        }

    async def _user(self, call: ApiCall) -> Json:
        if call.by == APP_ACCOUNT:
            raise GitHubError(403, "Resource not accessible by integration")
        return self._shapes.profile(call.by)

    async def _app(self, call: ApiCall) -> Json:
        return self._shapes.app(APP)

    async def _installation(self, call: ApiCall) -> Json:
        found(call.repository == REPOSITORY or None)
        return self._shapes.installation()

    async def _issue_token(self, call: ApiCall) -> Json:
        found(call.path["installation_id"] == str(INSTALLATION) or None)
        token, call.status = f"ghs_{secrets.token_hex(18)}", 201
        expiry = self.installation_tokens[token] = time.time() + 3600
        return {"token": token, "expires_at": stamp(expiry)}

    async def _repository(self, call: ApiCall) -> Json:
        return self._shapes.full_repository(call.repository)

    async def _permission(self, call: ApiCall) -> Json:
        login, writers = call.path["username"], self._world.writers[call.repository]
        if call.by not in writers:
            raise GitHubError(403, "Must have push access to view collaborator permission.")
        if login.endswith("[bot]"):
            raise GitHubError(404, f"{login} is not a user")
        role = "admin" if login in self._admins else "write" if login in writers else "read"
        user = self._shapes.user(login) | {"role_name": role}
        return {"permission": role, "role_name": role, "user": user}

    async def _delete_ref(self, call: ApiCall) -> None:
        branch = call.path["ref"].removeprefix("heads/")
        found(call.by in self._world.writers[call.repository] or None)
        if branch not in self._world.branches[call.repository]:
            raise GitHubError(422, "Reference does not exist")
        if branch == "main":
            raise GitHubError(422, "Cannot delete the default branch")
        await self._world.delete_branch(call.repository, branch, call.by)
        call.status = 204
