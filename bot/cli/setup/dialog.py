"""Questions in a terminal. In a script nothing is asked, and each question takes its default."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import typer

T = TypeVar("T")


class SetupError(Exception):
    """Its text says what is wrong and what to do, and holds no secret."""


@dataclass(frozen=True, slots=True)
class Dialog:
    is_interactive: bool

    def say(self, text: str = "") -> None:
        typer.echo(text)

    def heading(self, text: str) -> None:
        typer.secho(f"\n{text}", bold=True)

    def warn(self, text: str) -> None:
        typer.secho(text, fg="yellow")

    def confirm(self, question: str, *, default: bool) -> bool:
        return typer.confirm(question, default=default) if self.is_interactive else default

    def ask(
        self, question: str, read: Callable[[str], T], *, given: str | None, default: str = ""
    ) -> T:
        """What `read` makes of a flag's value, or else of the answer."""
        if given is not None or not self.is_interactive:
            return read(default if given is None else given)
        return self.insist(
            lambda: read(
                typer.prompt(question, default=default, show_default=bool(default)).strip()
            )
        )

    def choose(
        self, question: str, options: Mapping[str, str], *, given: str | None, default: str
    ) -> str:
        """One of the keys of `options`, by its name or its number."""
        numbered = {str(number): name for number, name in enumerate(options, 1)}

        def read(answer: str) -> str:
            for name in (answer, answer.lower(), numbered.get(answer, "")):
                if name in options:
                    return name
            raise SetupError(f"{answer!r} is not one of: {', '.join(options)}.")

        if given is None and self.is_interactive:
            width = max(map(len, options))
            for number, name in numbered.items():
                self.say(f"  {number}. {name:{width}}  {options[name]}".rstrip())
        return self.ask(question, read, given=given, default=default)

    def credential(self, question: str, *, is_secret: bool = True) -> str:
        hint = " (hidden)" if is_secret else ""
        return str(typer.prompt(question + hint, hide_input=is_secret)).strip()

    def insist(self, attempt: Callable[[], T]) -> T:
        """A person hears what was wrong and tries again. A script fails."""
        while True:
            try:
                return attempt()
            except SetupError as error:
                if not self.is_interactive:
                    raise
                self.warn(str(error))
