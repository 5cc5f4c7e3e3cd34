"""What the chart renders and refuses, with no cluster."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from deploy.sandbox import run
from honor.service.settings import XappSettings
from honor_sim import RunSpec, road_of
from support import ROOT, program

CHART = ROOT / "helm/honor"


def template(*values, name="honor", namespace="ricxapp", **options):
    values = [
        f"--values={value}" if isinstance(value, Path) else f"--set={value}"
        for value in ("image.repository=example.com/honor", *values)
    ]
    return run(program("helm"), "template", name, CHART, "-n", namespace, *values, **options)


def objects(*values, **options):
    documents = filter(None, yaml.safe_load_all(template(*values, **options).stdout))
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def settings(*values):
    config = objects(*values)["ConfigMap", "ricxapp-honor-settings"]
    return XappSettings.model_validate(json.loads(config["data"]["config-file.json"]))


def test_helm_lint_has_no_complaint():
    run(program("helm"), "lint", "--strict", CHART, "-n", "ricxapp", "--set=image.repository=x")


def test_the_chart_has_the_version_of_the_package():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == version


def test_services_are_named_as_the_app_manager_expects():
    services = {
        name: [port["port"] for port in each["spec"]["ports"]]
        for (kind, name), each in objects(name="north").items()
        if kind == "Service"
    }
    assert services == {
        "service-ricxapp-north-http": [8080],
        "service-ricxapp-north-rmr": [4560, 4561],
    }


def test_two_releases_share_no_object():
    values = ["traces.enabled=true", "testbed.enabled=true", "testbed.image.repository=x"]
    assert not objects(*values, name="north").keys() & objects(*values, name="south").keys()


def test_it_only_decides_until_told_to_steer():
    assert settings().decide_only
    assert not settings("steer=true").decide_only


@pytest.mark.parametrize(
    "policy", ["threshold", "huc-plus", "honor[care=2]", "my_lab.policies:Greedy"]
)
def test_values_reach_the_xapp(policy):
    given = settings(
        f"policy={policy}",
        "capacity=4",
        "nodes={gnb_001_001_*}",
        "cells={00f110-000000021,00f110-000000011}",
        "a1PolicyType=2000000",
        "model.path=/var/lib/honor/models/mine.onnx",
        "settings.max_handovers_per_s=5",
    ).model_dump(mode="json")
    expected = {
        "policy": policy,
        "capacity": 4,
        "nodes": ["gnb_001_001_*"],
        "cells": ["00f110-000000021", "00f110-000000011"],
        "a1_policy_type": 2000000,
        "model": "/var/lib/honor/models/mine.onnx",
        "max_handovers_per_s": 5,
    }
    assert {key: given[key] for key in expected} == expected


def test_the_freeway_values_describe_the_simulators_freeway():
    road = replace(road_of(RunSpec("freeway")), utility=None)
    assert settings(CHART / "values-freeway.yaml").road(road.cells) == road


@pytest.mark.parametrize("scenario", ["highway", "freeway"])
def test_cells_have_no_limit_but_that_of_the_test_beds_scenario(scenario):
    assert settings().capacity is None
    testbed = "testbed.enabled=true", "testbed.image.repository=x", f"testbed.scenario={scenario}"
    assert settings(*testbed).capacity == road_of(RunSpec(scenario)).capacity
    assert settings(*testbed, "capacity=3").capacity == 3


def test_pull_secrets_and_an_existing_claim_reach_the_pod():
    rendered = objects(
        "imagePullSecrets[0].name=login", "traces.enabled=true", "traces.existingClaim=mine"
    )
    pod = rendered["StatefulSet", "ricxapp-honor"]["spec"]["template"]["spec"]
    assert pod["imagePullSecrets"] == [{"name": "login"}]
    assert {"name": "traces", "persistentVolumeClaim": {"claimName": "mine"}} in pod["volumes"]
    assert "PersistentVolumeClaim" not in {kind for kind, _ in rendered}


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (["image.repository="], {}, "set image.repository"),
        (["testbed.enabled=true"], {}, "set testbed.image.repository"),
        (["stear=true"], {}, "stear"),
        (["steer=no"], {}, "steer"),
        (["capacity=0"], {}, "capacity"),
        (["platform.submgrUrl=http://submgr:8088/ric/v1"], {}, "submgrUrl"),
        (["settings.decide_only=false"], {}, "settings.decide_only is set by the chart"),
        (["model.configMap=a", "model.path=/b"], {}, "not both"),
        (["traces.existingClaim=a"], {}, "traces.enabled=true"),
        ([], {"name": "x" * 30}, "at most 29"),
        ([], {"name": "my-http-road"}, "subscription manager"),
        ([], {"namespace": "default"}, "--namespace ricxapp"),
    ],
)
def test_what_could_never_work_is_refused_with_its_cause(values, options, cause):
    result = template(*values, **options, check=False)
    assert result.returncode
    assert cause in result.stderr


def test_by_default_only_the_platform_reaches_the_pods():
    made = objects("testbed.enabled=true", "testbed.image.repository=example.com/testbed")
    policy = made["NetworkPolicy", "ricxapp-honor"]["spec"]
    for workload in (("StatefulSet", "ricxapp-honor"), ("Deployment", "ricxapp-honor-testbed")):
        labels = made[workload]["spec"]["template"]["metadata"]["labels"]
        assert policy["podSelector"]["matchLabels"].items() <= labels.items()
    (rule,) = policy["ingress"]
    assert rule["from"] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ricplt"}}}
    ]
    (xapp,) = made["StatefulSet", "ricxapp-honor"]["spec"]["template"]["spec"]["containers"]
    assert [port["port"] for port in rule["ports"]] == [port["name"] for port in xapp["ports"]]
    assert settings().shows_pseudonyms


def test_another_prometheus_gets_the_http_port_alone_and_the_policy_can_be_left_out():
    peer = "networkPolicy.httpFrom[0].podSelector.matchLabels.app=prometheus"
    assert objects(peer)["NetworkPolicy", "ricxapp-honor"]["spec"]["ingress"][1] == {
        "from": [{"podSelector": {"matchLabels": {"app": "prometheus"}}}],
        "ports": [{"port": "http"}],
    }
    assert ("NetworkPolicy", "ricxapp-honor") not in objects("networkPolicy.enabled=false")
    assert ("NetworkPolicy", "ricxapp-honor") in objects("networkPolicy=null")


def test_neighbour_cells_reach_the_xapp():
    assert settings("neighbourCells={00f110-0000000b1}").neighbour_cells == ("00f110-0000000b1",)
