"""The options of POST /cutout, which may be in its query or in its form, and their OpenAPI description."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import ConfigDict, Field, ValidationError, create_model

import se2net
from se2net.errors import SE2NetError
from se2net.options import OPTIONS, Kind, Option

FILES = {
    "file": "The photo.",
    "mask": "A mask of the photo's size, to use instead of finding one.",
    "background": "A picture to put behind the object.",
}
NOTE = "X-SE2Net-Note"
MEDIA_TYPES = {".png": "image/png", ".webp": "image/webp", ".jpg": "image/jpeg", ".json": "application/json"}
FAULTS = {400: "A bad file or option.", 413: "A file, photo or canvas over the limit.", 503: "The queue is full."}

# No field is ever a path, and stages would be several files.
_ONE_FILE: Any = Literal[tuple(kind for kind in get_args(Kind) if kind != "stages")]
FIELDS = {name: option for name, option in OPTIONS.items() if option.text is not Path} | {
    "model": Option("A model, as the page names it.", str),
    "output": OPTIONS["output"]._replace(text=_ONE_FILE),
    "background": OPTIONS["background"]._replace(help='A colour, such as white or ffffff, or "blur".'),
}
_DEFINITIONS: dict[str, Any] = {
    name: (option.text, Field(option.default, description=f"{option.help} {option.metavar or ''}".strip()))
    for name, option in FIELDS.items()
}
_Fields = create_model("Options", __config__=ConfigDict(extra="forbid"), **_DEFINITIONS)


def read_fields(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Every option's value, from the names and texts that were sent."""
    given: dict[str, Any] = {}
    for name, text in pairs:
        name = name.replace("-", "_")
        kind = FIELDS[name].text if name in FIELDS else bool
        if kind is bool:
            given[name] = text or "true"  # as in ?crop
        elif text:  # a form sends the fields that were left blank too
            given[name] = [*given.get(name, []), text] if kind == list[str] else text
    try:
        return dict(_Fields.model_validate(given))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = "no such option" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise SE2NetError(f"{str(fault['loc'][0])[:80]}: {cause}") from None


def openapi(needs_token: bool) -> dict[str, Any]:
    binary = {"type": "string", "format": "binary"}
    text: dict[str, Any] = {"content": {"text/plain": {}}}
    files = {name: binary | {"description": words} for name, words in FILES.items()}
    body = {"multipart/form-data": {"schema": {"type": "object", "properties": files, "required": ["file"]}}}
    parameters = []
    for name, schema in _Fields.model_json_schema()["properties"].items():
        schema = {key: value for key, value in schema.items() if value is not None}
        parameters.append({"name": name, "in": "query", "description": schema.pop("description"), "schema": schema})
    note = {NOTE: {"description": "Any notes, such as that nothing was salient.", "schema": {"type": "string"}}}
    result = {"description": "The file.", "headers": note, "content": {kind: {} for kind in MEDIA_TYPES.values()}}
    cutout = {
        "summary": "Cut the salient object out of a photo",
        "description": "Each option may be in the query or in the form. Places are in pixels of the upright photo.",
        "parameters": parameters,
        "requestBody": {"required": True, "content": body | {"application/octet-stream": {"schema": binary}}},
        "responses": {"200": result} | {str(code): text | {"description": words} for code, words in FAULTS.items()},
    }
    health = {"summary": "Check that the server is up", "responses": {"200": {"description": "It is."}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "SE²Net", "version": se2net.__version__},
        "paths": {"/cutout": {"post": cutout}, "/health": {"get": health}},
        "components": {"securitySchemes": {"secret": {"type": "http", "scheme": "bearer"}} if needs_token else {}},
        "security": [{"secret": []}] if needs_token else [],
    }
