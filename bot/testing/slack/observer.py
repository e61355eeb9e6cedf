"""Where a test can watch everything that passes between a bot and the simulated Slack."""

from bot.testing.slack.workspace import Json


class Observer:
    def observe_request(self, method: str, arguments: Json, *, is_form: bool) -> None:
        """Called with each call of the Web API. In a form, every value is text."""

    def observe_answer(self, method: str, answer: Json) -> None:
        """Called with each answer that a method gives."""

    def observe_envelope(self, envelope: Json) -> None:
        """Called with each envelope that is written to a socket."""
