"""Counts a turn's tokens as they are spent, so that one that is cut short has a count too."""

from collections import Counter, defaultdict

from bot.host.drivers.base import Json, Turn
from bot.link.messages import Usage

_KINDS = {
    "input": ("input_tokens", "inputTokens"),
    "output": ("output_tokens", "outputTokens"),
    "cache_read": ("cache_read_input_tokens", "cacheReadInputTokens"),
    "cache_write": ("cache_creation_input_tokens", "cacheCreationInputTokens"),
}


class Spend:
    """Messages report tokens early. Results report them all, compaction's too, and the cost."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._cost = turn.cost
        self._is_priced = turn.cost is not None or not turn.tokens
        """False after an attempt at this turn that ended with no result."""
        self._of_message: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._ahead: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """For each model, what has been counted and no result has covered yet."""

    def on_message(self, message: Json, usage: Json) -> int:
        """Count a message's new tokens, and return them all. Its counts repeat, and only grow."""
        known, model = self._of_message[message["id"]], _family(message["model"])
        if added := _counts(usage) - known:
            known += added
            self._ahead[model] += added
            self._turn.count(Usage(model, **added))
            self._turn.cost = None
        return known.total()

    def on_result(self, result: Json) -> None:
        # `total_cost_usd` covers the whole conversation, earlier processes included.
        for name, usage in (result.get("model_usage_since_last_result") or {}).items():
            counts = _counts(usage)
            # A provider may answer under another name than the one that it was asked for.
            for ahead in (self._ahead[_family(name)], *self._ahead.values()):
                covered = counts & ahead
                counts -= covered
                ahead.subtract(covered)
            if counts:
                self._turn.count(Usage(_family(name), **counts))
            self._cost = (self._cost or 0) + usage.get("costUSD", 0)
        self._turn.cost = self._cost if self._is_priced else None


def _counts(usage: Json) -> Counter[str]:
    return Counter({kind: sum(usage.get(n) or 0 for n in names) for kind, names in _KINDS.items()})


def _family(model: str) -> str:
    """A model's name without a mark such as `[1m]`, which only Claude Code knows."""
    return model.partition("[")[0]
