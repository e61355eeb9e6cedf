"""Checks Lark's requests, answers and events against the models of lark-oapi.

The models are read from the SDK's source, since importing them takes seconds, and since its own
parser skips unknown fields and checks no type of a plain value.
"""

import ast
import importlib.util
import re
from functools import cache
from pathlib import Path

SDK = Path(importlib.util.find_spec("lark_oapi").origin).parent
DISCOVERY = "/callback/ws/endpoint"

UNMODELLED = {
    "GET /open-apis/bot/v3/info",
    "the answer to POST /open-apis/auth/v3/tenant_access_token/internal",
    f"the request to POST {DISCOVERY}",
    "POST /oauth/v1/app/registration",
    "POST /lark/oauth/v1/app/registration",
}
"""What the SDK has no model for. Neither has it one for the JSON inside a message or a card."""
_BORROWED = {"im.message.updated_v1": "im.message.receive_v1"}
"""An event that the SDK does not know, with the one whose shape it is reported to have."""

_SHARED = ("event/context.py", "core/model/base_response.py", "core/model/error.py")
_PLAIN = {"str": str, "int": int, "bool": bool, "float": float, "bytes": bytes, "IO": bytes}
_URI = re.compile(r'http_method = \(?\s*HttpMethod\.(\w+).*?\.uri = \(?\s*"([^"]+)"', re.DOTALL)


def of_request(method, path, query, body, *, is_form=False):
    """Yield what is wrong with a request. `query` is a list of pairs."""
    call = f"{method} {path}"
    if {call, f"the request to {call}"} & UNMODELLED:
        return
    if not (file := _request_file(method, path)):
        yield f"{call}: the SDK has no such request"
        return
    fields, names = _fields(file, _main_class(file)), _query_names(file)
    for name, value in query:
        if name not in names:
            yield f"{call}: the SDK has no query parameter {name}"
        elif not re.fullmatch(_spelling(fields[name][1]), value):
            yield f"{call}: the query parameter {name} cannot be {value!r}"
    if "request_body" in fields:
        yield from _compare(body, *fields["request_body"], f"{call}: body", is_form)
    elif body:
        yield f"{call}: the SDK sends no body"


def of_answer(method, path, answer):
    call = f"{method} {path}"
    if {call, f"the answer to {call}"} & UNMODELLED:
        return
    if path == DISCOVERY:
        yield from _compare(answer, SDK / "ws/model.py", ast.Name("EndpointResp"), call)
    elif request := _request_file(method, path):
        file = request.with_name(request.name.replace("_request.py", "_response.py"))
        # A call that gives nothing back has an empty `data`, for which the SDK has no field.
        answer = {name: value for name, value in answer.items() if (name, value) != ("data", {})}
        yield from _compare(answer, file, ast.Name(_main_class(file)), f"{call}: answer")


def of_event(envelope):
    kind = envelope["header"]["event_type"]
    name = f"p2_{_BORROWED.get(kind, kind).replace('.', '_')}.py"
    folders = SDK / "event/callback/model", SDK / f"api/{kind.split('.')[0]}/{kind[-2:]}/model"
    if file := next((folder / name for folder in folders if (folder / name).exists()), None):
        yield from _compare(envelope, file, ast.Name(_main_class(file)), kind)
    else:
        yield f"{kind}: the SDK has no such event"


def _compare(value, file, annotation, where, is_form=False):
    kind, inner = _unwrap(annotation)
    if kind == "Any" or value is None:
        return
    expected = _PLAIN.get(kind) or (list if kind == "List" else dict)
    if type(value) is not expected:
        # A form holds only text, and Lark's reference sends as text the times that the SDK counts.
        is_spelled = is_form or (kind == "int" and where.endswith("_time"))
        if not (
            is_spelled and isinstance(value, str) and re.fullmatch(_spelling(annotation), value)
        ):
            yield f"{where} should be {kind}, not {value!r:.60}"
    elif kind == "List":
        for place, item in enumerate(value):
            yield from _compare(item, file, inner, f"{where}[{place}]")
    elif kind not in (*_PLAIN, "Dict"):
        fields = _fields(file, kind)
        for name, item in value.items():
            if name in fields:
                yield from _compare(item, *fields[name], f"{where}.{name}", is_form)
            else:
                yield f"{where}: {kind} has no field {name}"


def _unwrap(annotation):
    """The name of an annotation's type, without `Optional`, and what is in its brackets."""
    if not isinstance(annotation, ast.Subscript):
        return annotation.id, ast.Name("Any")
    name, inner = annotation.value.id, annotation.slice
    return _unwrap(inner) if name == "Optional" else (name, inner)


def _spelling(annotation):
    kind = _unwrap(annotation)[0]
    return {"int": r"-?\d+", "bool": "true|false", "str": r"(?s).+", "List": ".+"}.get(kind, "(?!)")


@cache
def _request_file(method, path):
    folder = SDK.joinpath("api", *path.split("/")[2:4], "model")
    fitting = [
        (uri.count(":"), file)
        for verb, uri, file in _requests_in(folder)
        if verb == method and re.fullmatch(re.sub(r":\w+", "[^/]+", uri), path)
    ]
    return min(fitting)[1] if fitting else None


@cache
def _requests_in(folder):
    found = ((_URI.search(file.read_text()), file) for file in folder.glob("*_request.py"))
    return [(*match.groups(), file) for match, file in found if match]


@cache
def _query_names(file):
    return set(re.findall(r'add_query\(\s*"(\w+)"', file.read_text()))


@cache
def _classes(file):
    """The classes that a file defines or imports from beside it, each with the file it is in."""
    found = {}
    for node in ast.parse(file.read_text()).body:
        if isinstance(node, ast.ClassDef):
            found[node.name] = file, node
        elif isinstance(node, ast.ImportFrom) and node.level == 1:
            found |= {one.name: (file.with_name(f"{node.module}.py"), None) for one in node.names}
    return found


def _main_class(file):
    return next(name for name in _classes(file) if name.lower() == file.stem.replace("_", ""))


@cache
def _fields(file, name):
    """A model's fields, each with the file in which its annotation is to be understood."""
    places = (_classes(place) for place in (file, *(SDK / shared for shared in _SHARED)))
    file, node = next(classes[name] for classes in places if name in classes)
    if node is None:
        return _fields(file, name)
    fields = {}
    for base in (base.id for base in node.bases if base.id not in ("object", "BaseRequest")):
        fields |= _fields(file, base)
    for line in ast.walk(node):
        if isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Attribute):
            fields[line.target.attr] = file, line.annotation
    return fields
