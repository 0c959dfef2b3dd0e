# SPDX-License-Identifier: MIT
"""Holds responses to docs/openapi.yaml, and allows no member that it leaves undescribed."""

import re
from urllib.parse import parse_qsl

import jsonschema
import yaml

from support.daemon import ROOT

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())


def follow(node):
    if "$ref" not in node:
        return node
    target = SPEC
    for step in node["$ref"].split("/")[1:]:
        target = target[step]
    return target


def closed(schema):
    """The schema with references and allOf written out, and other members forbidden."""
    schema = dict(follow(schema))
    properties = {name: closed(each) for name, each in schema.get("properties", {}).items()}
    for part in map(closed, schema.pop("allOf", [])):
        properties |= part["properties"]
        schema["required"] = schema.get("required", []) + part.get("required", [])
        schema["type"] = "object"
    if properties:
        schema |= {"properties": properties, "additionalProperties": False}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = closed(schema[key])
    return schema


def check(method, target, response):
    """Returns the response's JSON, or None if it rightly has no body."""
    path, _, query = target.partition("?")
    described = SPEC["components"]["responses"]["Error"]
    routes = [p for p in SPEC["paths"] if re.fullmatch(re.sub(r"\{.*\}", ".*", p), path)]
    operation = SPEC["paths"][routes[0]].get(method.lower()) if routes else None
    if response.status < 400:
        described = operation["responses"][str(response.status)]
        known = {follow(parameter)["name"] for parameter in operation.get("parameters", [])}
        assert {name for name, _ in parse_qsl(query)} <= known
    if "content" not in described:
        assert response.body == b""
        return None
    document = response.json()
    schema = closed(described["content"]["application/json"]["schema"])
    jsonschema.Draft202012Validator(schema).validate(document)
    return document


def call(daemon, target, method="GET", status=200, **options):
    response = daemon.request(target, method, **options)
    assert response.status == status, response.body
    return check(method, target, response)
