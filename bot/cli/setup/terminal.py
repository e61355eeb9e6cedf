"""The `Dialog` that setup and the guides talk through."""

import io
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import segno
import typer

from bot.cli.setup.answers import yes_or_no
from connectors.guide import SetupError

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Terminal:
    is_interactive: bool

    def say(self, text: str) -> None:
        typer.echo(text)

    def heading(self, text: str) -> None:
        typer.secho(f"\n{text}", bold=True)

    def warn(self, text: str) -> None:
        typer.secho(text, fg="yellow")

    def show_qr_code(self, url: str) -> None:
        drawing = io.StringIO()
        segno.make(url, error="L", micro=False).terminal(drawing, compact=True, border=2)
        rows, window = drawing.getvalue().splitlines(), shutil.get_terminal_size()
        if len(rows[0]) > window.columns:
            self.warn(f"The code needs a window {len(rows[0])} columns wide, so use the link.")
            return
        for row in rows:  # The light squares are the ones drawn, whatever the terminal's theme.
            typer.secho(row, fg="bright_white", bg="black")
        if len(rows) + 2 > window.lines:
            self.warn("To see all of the code, enlarge the window or shrink its font.")

    def confirm(self, question: str, *, default: bool) -> bool:
        def read(answer: str) -> bool:
            if (is_yes := yes_or_no(answer) if answer else default) is None:
                raise SetupError("Type yes or no.")
            return is_yes

        return self.ask(f"{question} [{'Y/n' if default else 'y/N'}]", read)

    def ask(
        self,
        question: str,
        read: Callable[[str], T],
        *,
        given: str | None = None,
        default: str = "",
    ) -> T:
        if given is not None or not self.is_interactive:
            return read(default if given is None else given)
        return self.retry(
            lambda: read(
                typer.prompt(question, default=default, show_default=bool(default)).strip()
            )
        )

    def choose(
        self, question: str, options: Mapping[str, str], *, given: str | None = None, default: str
    ) -> str:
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

    def retry(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except SetupError as error:
                if not self.is_interactive:
                    raise
                self.warn(str(error))
