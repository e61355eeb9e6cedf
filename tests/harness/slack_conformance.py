"""Holds all traffic between the Slack connector and its simulator to Slack's own definitions.

Those are the types of its npm packages, which `slack_schema` writes as JSON Schema, and
slack_sdk's models, which know the limits. Every test is checked, and so is every method, since the
checks sit in the simulator's HTTP handler and in its socket.
"""

import json
import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from urllib.parse import unquote

import pytest

from bot.testing.slack import SlackSimulator

SCHEMAS = Path(__file__).parents[2] / ".tools/slack-api"

_MAY_BE_A_TAG = re.compile(r"[a-z_]{1,40}|UREVOKEDU")


def of_request(method, arguments, *, is_form=False):
    shape = f"{method} request"
    if is_form and _exists(shape):
        arguments = {name: _from_form(shape, name, value) for name, value in arguments.items()}
    return _against_types(shape, arguments) or [
        f"{shape}: {complaint}" for complaint in _against_models(arguments)
    ]


def of_answer(method, answer):
    return _against_types(f"{method} answer", _without_echoes(answer))


def _without_echoes(value):
    """Leave out what was checked as a request. An answer's types know only old samples of it."""
    if isinstance(value, dict):
        kept = value.keys() - {"blocks", "event_payload"}
        return {key: _without_echoes(value[key]) for key in sorted(kept)}
    return list(map(_without_echoes, value)) if isinstance(value, list) else value


def of_envelope(envelope):
    from slack_sdk.socket_mode.request import SocketModeRequest

    if SocketModeRequest.from_dict(envelope) is None:
        return [f"slack_sdk takes this for no envelope: {envelope}"]
    kind, payload = envelope["type"], envelope["payload"]
    found = _against_types(payload.get("type") if kind == "interactive" else kind, payload)
    if kind == "events_api":
        event = payload["event"]
        # The types take a message inside a change for an event. Slack gives it no place of its own.
        place = {key: event[key] for key in ("channel", "channel_type", "event_ts") if key in event}
        inner = {key: place | event[key] for key in ("message", "previous_message") if key in event}
        found += _against_types("event", event | inner)
    return found


def _against_models(arguments):
    from slack_sdk.errors import SlackObjectFormationError
    from slack_sdk.models.blocks import Block
    from slack_sdk.models.views import View

    blocks = arguments.get("blocks") or arguments.get("view", {}).get("blocks") or []
    try:
        if "view" in arguments:
            View(**arguments["view"]).to_dict()
        for block in blocks:
            if (model := Block.parse(block)) is None:
                yield f"slack_sdk has no block {block['type']}"
            else:
                model.to_dict()
    except (SlackObjectFormationError, TypeError) as error:
        yield str(error)
    # The types let a plan hold anything.
    for task in (task for block in blocks for task in block.get("tasks", ())):
        yield from _against_types("task_card", task)


def _against_types(shape, payload):
    if not _exists(shape):
        return [f"{shape}: Slack has no such thing"]
    # Most payloads differ only in their words, of which the types say nothing.
    return list(_check(shape, json.dumps(_outline(payload))))


def _outline(value):
    match value:
        case dict():
            return {key: _outline(inner) for key, inner in value.items()}
        case list():
            return list({json.dumps(inner): inner for inner in map(_outline, value)}.values())
        case str():
            return value if _MAY_BE_A_TAG.fullmatch(value) else "…"
        case int() | float() if not isinstance(value, bool):
            return 1
    return value


@lru_cache(maxsize=4096)
def _check(shape, outline):
    errors = _validator(shape).iter_errors(json.loads(outline))
    return tuple(f"{shape}: {error.json_path}: {error.message}" for error in errors)


@cache
def _exists(shape):
    return (SCHEMAS / f"{shape}.json").exists()


@cache
def _schema(shape):
    schema = json.loads((SCHEMAS / f"{shape}.json").read_text())
    is_ours = shape.endswith(" request") or shape == "task_card"
    for name, definition in schema["definitions"].items():
        # Slack's events and messages have more fields than their types list. Answers do not.
        is_complete = is_ours or (shape.endswith(" answer") and not name.startswith("Message"))
        if not is_complete:
            schema["definitions"][name] = json.loads(json.dumps(definition), object_hook=_opened)
    if is_ours and "Block" in schema["definitions"]:
        schema["definitions"]["Block"] = False  # It stands for any block that has no type yet.
    return schema


def _opened(node):
    return {
        key: rule for key, rule in node.items() if (key, rule) != ("additionalProperties", False)
    }


@cache
def _validator(shape):
    from jsonschema import Draft7Validator, validators

    def closest_fit(validator, members, instance, _):
        """jsonschema's own `anyOf` is slow, and does not say what is wrong."""
        if not any(validator.evolve(schema=member).is_valid(instance) for member in members):
            failures = (list(validator.descend(instance, member)) for member in members if member)
            yield from min(failures, key=_distance)

    return validators.extend(Draft7Validator, {"anyOf": closest_fit})(_schema(shape))


def _distance(errors):
    """A member with another tag, or with other fields, is not the one that was meant."""
    paths = [list(error.path) for error in errors]
    return ["type"] in paths, ["subtype"] in paths, paths.count([]), len(errors)


def _from_form(shape, name, text):
    """A form or a query holds every value as text."""
    kinds = _declared_types(shape, name)
    if "boolean" in kinds:
        return {"0": False, "1": True, "false": False, "true": True}.get(text, text)
    if "string" not in kinds:
        with suppress(ValueError):
            return json.loads(text)
    return text


@cache
def _declared_types(shape, name):
    def kinds(node, *, is_field):
        if "$ref" in node:
            target = _schema(shape)["definitions"][unquote(node["$ref"].rpartition("/")[2])]
            yield from kinds(target, is_field=is_field)
        for member in node.get("anyOf", ()):
            yield from kinds(member, is_field=is_field)
        if is_field:
            yield from [kind] if isinstance(kind := node.get("type", ()), str) else kind
        elif name in node.get("properties", ()):
            yield from kinds(node["properties"][name], is_field=True)

    return set(kinds(_schema(shape), is_field=False))


@pytest.fixture(autouse=True)
def slack_mismatches():
    found = []

    def observing(check):
        return lambda _, *traffic, **how: found.extend(check(*traffic, **how))

    with pytest.MonkeyPatch.context() as patch:
        if SCHEMAS.exists():  # One test fails in CI if it does not.
            patch.setattr(SlackSimulator, "observe_request", observing(of_request))
            patch.setattr(SlackSimulator, "observe_answer", observing(of_answer))
            patch.setattr(SlackSimulator, "observe_envelope", observing(of_envelope))
        yield found
    assert not found, "\n".join(("This is not what Slack has:", *dict.fromkeys(found)))


@pytest.fixture
def unlike_slack(slack_mismatches):
    """For a test that sends what today's Slack does not have, on purpose."""
    yield
    slack_mismatches.clear()
