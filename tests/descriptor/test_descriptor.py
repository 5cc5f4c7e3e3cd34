"""The files in deploy/ that the platform reads say what the xApp itself does."""

import json
import tomllib

import pytest
import yaml
from jsonschema import Draft7Validator

from honor.ric.osc.descriptor import descriptor
from honor.service.a1.policy_type import policy_type
from honor.service.a1.preference_type import preference_type
from honor.service.config import load_settings
from honor.service.schema import json_schema
from honor.service.settings import XappSettings
from support import ROOT

DESCRIPTOR = ROOT / "deploy/xapp/config-file.json"


def read(path):
    return json.loads((ROOT / path).read_text())


@pytest.mark.parametrize(
    ("path", "document", "current"),
    [
        ("deploy/xapp/schema.json", "schema", lambda: json_schema(XappSettings)),
        ("deploy/a1-policy-type.json", "policy-type", policy_type),
        ("deploy/a1-preference-type.json", "preference-type", preference_type),
    ],
)
def test_a_generated_file_is_current(path, document, current):
    assert read(path) == current(), f"run: honor xapp --print {document} > {path}"


def test_the_schema_works_where_the_onboarder_pastes_it():
    pasted = {"properties": {"controls": read("deploy/xapp/schema.json")}}
    Draft7Validator.check_schema(pasted)
    validator, given = Draft7Validator(pasted), read(DESCRIPTOR)
    given["controls"] |= {"node_settings": {"*": {}}, "cells": ["00f110-000000011"]}
    validator.validate(given)
    given["controls"]["stear"] = True
    assert not validator.is_valid(given)


def test_the_descriptor_asks_for_the_routes_that_the_xapp_registers():
    settings = load_settings(None, {"XAPP_DESCRIPTOR_PATH": str(DESCRIPTOR.parent)})
    assert settings.decide_only
    assert read(DESCRIPTOR)["messaging"] == descriptor(settings)["messaging"]


def test_the_descriptor_agrees_with_the_package_and_the_chart():
    given = read(DESCRIPTOR)
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert given["version"] == given["containers"][0]["image"]["tag"] == version
    values = yaml.safe_load((ROOT / "helm/honor/values.yaml").read_text())
    assert values["a1PolicyType"] == read("deploy/a1-policy-type.json")["policy_type_id"]
    for part in ("appmgr", "e2mgr", "submgr", "a1"):
        assert given["controls"][f"{part}_url"] == values["platform"][f"{part}Url"]
