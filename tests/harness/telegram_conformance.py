"""Holds all traffic between the Telegram connector and its simulator to aiogram's models.

Every test is checked, and so is every method, since the check sits in the simulator's HTTP handler.
`telegram_schema.py` writes the schema.
"""

import json
from functools import cache
from pathlib import Path

import pytest

from bot.testing.telegram import TelegramSimulator

SCHEMA = Path(__file__).parents[2] / ".tools/telegram-api.json"


@cache
def bot_api():
    return json.loads(SCHEMA.read_text())


@cache
def _validator(shape):
    from jsonschema import Draft202012Validator, ValidationError, validators

    def first_fit(validator, members, instance, _):
        # jsonschema's own goes through all of every member, which for nested text never ends.
        if not any(validator.evolve(schema=member).is_valid(instance) for member in members):
            yield ValidationError(f"{instance!r} fits no member of its union")

    checker = validators.extend(Draft202012Validator, {"anyOf": first_fit, "oneOf": first_fit})
    return checker({"$defs": bot_api()["$defs"], **bot_api()["roots"][shape]})


def mismatches(shape, payload):
    if shape not in bot_api()["roots"]:
        return [f"{shape}: the Bot API has no such method"]
    errors = _validator(shape).iter_errors(json.loads(json.dumps(payload, default=len)))
    return [f"{shape}: {error.json_path}: {error.message}" for error in errors]


@pytest.fixture(autouse=True)
def telegram_mismatches():
    found = []

    def observe(simulator, shape, payload):
        if SCHEMA.exists():  # One test fails in CI if it does not.
            found.extend(mismatches(shape, payload))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TelegramSimulator, "observe", observe)
        yield found
    assert not found, "\n".join(("This is not what the Bot API has:", *dict.fromkeys(found)))


@pytest.fixture
def unlike_telegram(telegram_mismatches):
    """For a test that sends what today's Bot API does not have, on purpose."""
    yield
    telegram_mismatches.clear()
