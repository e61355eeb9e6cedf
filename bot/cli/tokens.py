"""`crewline token`. It writes to the database itself, so the gateway may run or not."""

import contextlib
import re
import time
from pathlib import Path

import typer
from msgspec.structs import asdict, replace
from sqlmodel import Session as Db

from bot.base.codec import decode, encode
from bot.cli import columns, control_client
from bot.cli.configuration import fail
from bot.cli.database import audit, transact
from bot.config.fields import seconds, suggest
from bot.config.model import WEB, Config
from bot.core.api_tokens import Scope, digest, new_token
from bot.core.http.page_token import PAGE_TOKEN, TOKEN_CHECK_SECONDS, new_page_token
from bot.gateway.control_messages import Description, RefreshToken
from storage import documents, sign_ins, triggers
from storage.tables.triggers import ApiToken

HEADINGS = ("NAME", "CREATED", "EXPIRES", "LAST TURN", "SCOPE")
MAX_LIFE = 36500 * 86400


def create(config: Config, name: str, scope: Scope, expires: str | None) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", name, re.ASCII):
        fail("A token's name is up to 40 letters, digits, dots and hyphens.", status=2)
    token, now = new_token(), time.time()
    try:
        expires_at = None if expires is None else now + min(seconds(expires), MAX_LIFE)
    except ValueError as error:
        fail(f"--expires: {error}", status=2)
    row = ApiToken(
        name=name,
        digest=digest(token),
        scope=encode(_checked(config, scope)),
        created_at=now,
        expires_at=expires_at,
    )

    def add(db: Db) -> bool:
        if db.get(ApiToken, name):
            return False
        db.add(row)
        _audit(db, "token created", row)
        return True

    if not transact(config.state_dir, config.location, add):
        fail(f"There is a token named {name}. Revoke it first, or pick another name.", status=2)
    typer.echo(token)
    typer.echo("Keep it now: it cannot be shown again.", err=True)
    if not config.web:
        typer.echo("It is of no use while bot.yaml says `web: false`.", err=True)


def show(state_dir: Path, database: Path | str) -> None:
    if not (rows := [_row(token) for token in transact(state_dir, database, triggers.tokens)]):
        typer.echo("There are no tokens. `crewline token create` makes one.")
        return
    columns.show(HEADINGS, *rows)


def revoke(state_dir: Path, database: Path | str, name: str) -> None:
    def remove(db: Db) -> bool:
        if token := db.get(ApiToken, name):
            db.delete(token)
            _audit(db, "token revoked", token)
        return token is not None

    if not transact(state_dir, database, remove):
        fail(f"No token is named {name}; `crewline token list` shows them.", status=2)
    typer.echo(f"Revoked {name}.")


def rotate_web(state_dir: Path, database: Path | str) -> None:
    token = new_page_token()

    def rotate(db: Db) -> None:
        documents.put(db, documents.owner_for(WEB), *PAGE_TOKEN, token)
        sign_ins.forget_all(db)  # Whoever had the old token could sign in with `/console`.
        audit(db, "web token rotated")

    transact(state_dir, database, rotate)
    answer = None
    with contextlib.suppress(control_client.NotListening):
        answers = control_client.ask(
            state_dir, RefreshToken(), Description, wait=control_client.TIMEOUT
        )
        answer = next(answers, None)
    if answer and (web := answer.bots.get(WEB)) and web.link:
        typer.echo("The old token no longer works, and every page is signed out.", err=True)
        typer.echo(web.link)
    else:
        typer.echo(
            "The web chat has a new token, and the console's sign-ins are ended. No web server "
            f"answered here; one that runs takes the token up within {TOKEN_CHECK_SECONDS} s. "
            "`crewline run` and `crewline status` print the new link."
        )


def _audit(db: Db, action: str, token: ApiToken) -> None:
    name, _, expires, _, scope = _row(token)
    detail = f"{name} {scope} expires={expires}"
    audit(db, action, detail, bot=decode(token.scope, Scope).bot)


def _checked(config: Config, scope: Scope) -> Scope:
    if scope.chats and not scope.bot:  # A chat's id means something to one bot only.
        if not config.usual_bot:
            fail(f"Say whose chat it is with --bot; {suggest('', config.all_bots)}", status=2)
        scope = replace(scope, bot=config.usual_bot)
    named = (
        ("bot", [scope.bot] if scope.bot else [], config.all_bots.keys()),
        ("agent", scope.agents, config.agents.keys()),
        ("workspace", scope.workspaces, config.workspaces.keys()),
    )
    for kind, names, known in named:
        if unknown := [name for name in names if name not in known]:
            fail(f"No {kind} is named {unknown[0]}; {suggest(unknown[0], known)}", status=2)
    return scope


def _row(token: ApiToken) -> tuple[str, ...]:
    scope = asdict(decode(token.scope, Scope))
    scope["chats"] = scope["chats"] or "all"
    limits = (f"{k}={v if isinstance(v, str) else ','.join(v)}" for k, v in scope.items() if v)
    times = (
        time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)) if moment else "never"
        for moment in (token.created_at, token.expires_at, token.used_at)
    )
    return token.name, *times, "metrics" if scope["is_for_metrics"] else " ".join(limits)
