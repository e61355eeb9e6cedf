"""Holds all REST traffic with the GitHub simulator to GitHub's own OpenAPI description.

Every test is checked, since the check sits in the simulator's HTTP handler. It is stricter than
the description in one way: a field that GitHub does not describe is a mismatch.
"""

import json
from functools import cache
from pathlib import Path

import pytest

from bot.testing.forges.github import GitHubSimulator

DESCRIPTION = Path(__file__).parents[2] / ".tools/github-api.json"
ANYWHERE = 401, 403, 404
"""Any operation may answer with these, though the description lists them only for some."""
BASIC_ERROR = {"$ref": "#/components/schemas/basic-error"}


def _as_json_schema(node):
    if isinstance(node.get("properties"), dict) and node["properties"] and "type" in node:
        node.setdefault("additionalProperties", False)
    if node.get("nullable") is True:
        return {"if": {"type": "null"}, "else": node}
    return node


@cache
def description():
    return json.loads(DESCRIPTION.read_text(), object_hook=_as_json_schema)


def _resolved(node):
    if "$ref" not in node:
        return node
    _, section, name = node["$ref"].rsplit("/", 2)
    return description()["components"][section][name]


def _errors(schema, value):
    from jsonschema import Draft7Validator, FormatChecker

    whole = {"allOf": [schema], "components": description()["components"]}
    errors = Draft7Validator(whole, format_checker=FormatChecker()).iter_errors(value)
    return [f"{error.json_path}: {error.message[:300]}" for error in errors]


def _body_errors(described, body):
    schema = _resolved(described).get("content", {}).get("application/json", {}).get("schema")
    if schema is None:
        return [] if body is None else ["it takes no body"]
    return _errors(schema, body)


def _request_errors(operation, query, body):
    parameters = map(_resolved, operation.get("parameters", ()))
    known = {found["name"]: found["schema"] for found in parameters if found["in"] == "query"}
    values = {name: int(text) if text.isdecimal() else text for name, text in query.items()}
    errors = _errors({"properties": known, "additionalProperties": False}, values)
    described = operation.get("requestBody", {})
    if body is not None or described.get("required"):
        errors += _body_errors(described, body)
    return errors


def _answer_errors(operation, status, answer):
    if described := operation["responses"].get(str(status)):
        is_bare_error = status >= 400 and "content" not in _resolved(described)
        return [] if is_bare_error else _body_errors(described, answer)
    return _errors(BASIC_ERROR, answer) if status in ANYWHERE else ["it has no such status"]


def mismatches(method, path, query, body, status, answer):
    if not (operation := description()["paths"].get(path, {}).get(method.lower())):
        return [f"{method} {path}: GitHub has no such operation"]
    return [
        *(f"{method} {path}: {error}" for error in _request_errors(operation, query, body)),
        *(f"{status} to {method} {path}: {e}" for e in _answer_errors(operation, status, answer)),
    ]


@pytest.fixture(autouse=True)
def github_mismatches():
    found = []

    def observe(simulator, method, path, call, answer):
        if DESCRIPTION.exists():  # One test fails in CI if it does not.
            found.extend(mismatches(method, path, call.url.query, call.body, call.status, answer))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GitHubSimulator, "observe", observe)
        yield found
    assert not found, "\n".join(("This is not what GitHub's API has:", *dict.fromkeys(found)))
