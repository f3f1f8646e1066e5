"""The OpenAPI description of the service."""

import json
from importlib.metadata import version
from typing import Any, get_args

from paleotype.inference.batch.rows import RowFormat, row_fields
from paleotype.inference.prediction import Prediction, Status

Schema = dict[str, Any]

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
FILE = {"type": "string", "format": "binary"}
# A row's other fields are text or null.
FIELDS: dict[str, Schema] = {
    **dict.fromkeys(("page", "pages"), INTEGER),
    **dict.fromkeys(("path", "message", "model"), TEXT),
    **{name: {"type": ["number", "null"]} for name in ("confidence", "second_share")},
    "status": {"type": "string", "enum": get_args(Status)},
    "probabilities": {"type": "object", "additionalProperties": {"type": "number"}},
}
REFUSALS = {
    400: "There is no file in the request, or its form is broken.",
    408: "The upload stopped.",
    413: "The upload is too large.",
    503: "Too many requests are waiting. Try again after `Retry-After` seconds.",
}


def describe(rows: RowFormat) -> Schema:
    """Describe the service, with the fields that these rows have."""
    sample = json.loads(rows.row(row_fields(Prediction("blank"), 1, "", "")).line)
    answer = _object(**{name: FIELDS.get(name, {"type": ["string", "null"]}) for name in sample})
    answer["properties"]["heads"] = {"type": "object", "description": "The answers of any further heads."}
    answers = _list({"$ref": "#/components/schemas/Answer"})
    uploads = {"application/octet-stream": FILE, "multipart/form-data": _object(file=_list(FILE))}
    classify = {
        "operationId": "classify",
        "summary": "Tell the script of each page of an image or a PDF.",
        "requestBody": {
            "required": True,
            "content": {kind: {"schema": body} for kind, body in uploads.items()},
        },
        "responses": {
            "200": _response("One answer for each page, in order.", answers),
            **{str(code): _response(cause, _object(detail=TEXT)) for code, cause in REFUSALS.items()},
        },
    }
    state = _object(status=TEXT, model=TEXT, classes=_list(TEXT), workers=INTEGER, requests=INTEGER)
    health = {
        "operationId": "health",
        "summary": "Tell that the service is up, and which model it has.",
        "responses": {"200": _response("The service is up.", state)},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "paleotype", "version": version("paleotype")},
        "paths": {"/classify": {"post": classify}, "/health": {"get": health}},
        "components": {"schemas": {"Answer": answer}},
    }


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _response(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
