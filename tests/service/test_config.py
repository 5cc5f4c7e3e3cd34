import json
import re
from pathlib import Path

import pytest

from honor.errors import InputError
from honor.service.config import load_settings
from honor.service.settings import XappSettings
from support import ROOT

CLEAN = XappSettings(
    decide_only=False, cells=["00f110-000000011", "00f110-000000021"], log_level="debug"
)


def from_file(tmp_path, content, name="honor.yaml"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(path, {})


def test_by_default_it_names_no_service_listens_on_loopback_and_sends_nothing():
    settings = load_settings(None, {}).model_dump()
    addresses = [key for key in settings if key.endswith("_url")]
    assert not any(
        settings[key] for key in (*addresses, "rc_xapp", "redis_host", "rmr_route_manager")
    )
    assert (settings["listen"], settings["decide_only"]) == ("127.0.0.1", True)


def test_later_sources_win(tmp_path):
    controls = dict.fromkeys(("policy", "rmr_host", "redis_host", "redis_master", "host"), "file")
    (tmp_path / "config-file.json").write_text(json.dumps({"name": "east", "controls": controls}))
    environ = {
        "XAPP_DESCRIPTOR_PATH": str(tmp_path),
        "RMR_SRC_ID": "platform:4560",
        "DBAAS_SERVICE_HOST": "platform",
        "HONOR_REDIS_HOST": "environment",
        "HONOR_REDIS_MASTER": "environment",
        "HONOR_HOST": "",
        "HONOR_PORT_8080_TCP": "made by Kubernetes",
    }
    settings = load_settings(
        None, environ, ["redis-master=set", "policy=set"], policy="option", model=None
    )
    got = [
        getattr(settings, key)
        for key in ("name", "host", "rmr_host", "redis_host", "redis_master", "policy")
    ]
    assert got == ["east", "file", "platform", "environment", "set", "option"]


@pytest.mark.parametrize(
    ("value", "port", "manager"),
    [
        ("4571", 4571, None),
        ("tcp:4571", 4571, None),
        ("rtmgr:4561", 4561, "rtmgr:4561"),
        ("-1", 4561, None),
    ],
)
def test_rmr_rtg_svc_means_what_it_does_to_librmr(value, port, manager):
    settings = load_settings(None, {"RMR_RTG_SVC": value})
    assert (settings.rmr_route_port, settings.rmr_route_manager) == (port, manager)


@pytest.mark.parametrize(
    "content",
    [
        "decide_only: false\ncells: [00f110-11, 00F110-21]\nlog_level: debug\nmodel:\n",
        "\ufeff---\r\n# Road\r\nDecide-Only: No\r\n\r\n"
        "CELLS: 00f110-11, 00f110-21\r\nlogLevel: DEBUG\r\n",
        "decide_only: 'false'\ncells:\n- 00f110-11\n- 00f110-21\nlog_level: debug".encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_settings(tmp_path, content):
    assert from_file(tmp_path, content) == CLEAN


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("neighbour_cells", "00f110-11, 00f110-21", CLEAN.cells),
        ("steered_cells", "00f110-11", CLEAN.cells[:1]),
        ("a1_5qis", "7;9", (7, 9)),
    ],
)
def test_a_list_may_be_typed_as_text(key, text, value):
    assert getattr(load_settings(None, {}, [f"{key}={text}"]), key) == value
    assert getattr(load_settings(None, {f"HONOR_{key.upper()}": text}), key) == value


@pytest.mark.parametrize(
    ("key", "text"), [("ric", "FlexRIC"), ("e42_transport", "TCP"), ("on_policy_error", "Stop")]
)
def test_one_of_a_fixed_set_of_words_may_be_in_any_case(key, text):
    assert getattr(load_settings(None, {}, [f"{key}={text}"]), key) == text.lower()


def test_json_may_have_tabs_and_a_byte_order_mark(tmp_path):
    text = json.dumps(CLEAN.model_dump(mode="json"), indent="\t")
    assert from_file(tmp_path, text.encode("utf-8-sig"), "honor.JSON") == CLEAN


def test_a_files_paths_are_relative_to_it(tmp_path):
    settings = from_file(tmp_path, "model: road.onnx\nrecord_dir: /traces")
    assert (settings.model, settings.record_dir) == (tmp_path / "road.onnx", Path("/traces"))


def test_a_url_may_end_in_the_apis_own_path():
    assert (
        load_settings(None, {"HONOR_SUBMGR_URL": "http://ric:8088/ric/v1/"}).submgr_url
        == "http://ric:8088"
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("decide_onyl: false", "did you mean decide_only"),
        ("forbidden_cells: [00f110-11]\nforbidden_cells: []", "given twice"),
        ("policy: dt\nPolicy: tuned", "given twice"),
        ("http_port: 80800", "http_port: .*65535, not '80800'"),
        ("max_handovers_per_s: yes", "max_handovers_per_s"),
        ("e2mgr_url: ric:3800", "write http://HOST:PORT"),
        ("e2mgr_url: http://ric:port", "e2mgr_url"),
        ("cells: [00f110-11, 00F110-011]", "listed twice"),
        ("cells: [00f110-11]\ndraining_cells: [00f110-21]", "not in `cells`"),
        ("cells: [17]", "cells.0"),
        ("node_settings: {gnb: {dialekt: orange}}", "node_settings.gnb.dialekt: no such setting"),
        ("silence_s: .nan", "silence_s"),
        ("policy: [dt", "line 1"),
        ("policy:\u00a0dt\ncare: 2", "no-break spaces"),
        ("- policy", "expected settings"),
        ("policy: !!python/name:os.system", "no tags"),
        ("nodes: &a [x]\ncells: *a", "no aliases"),
        ("{[policy]: dt}", "a key must be a word"),
        pytest.param("cells: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (1 << 20) + "\n", "larger than 1 MiB", id="large"),
    ],
)
def test_a_wrong_file_is_refused_by_name_and_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"honor.yaml[:,] .*{cause}"):
        from_file(tmp_path, content)


def test_yaml_is_read_as_it_was_meant(tmp_path):
    node = (
        "{slice: 01020304, kpm_version: 3, e2ap_version: 1, anchor: no, names: {latency_ms: null}}"
    )
    content = f"period_ms: 0100\nname: no\ndecide_only: off\ncare:\nnode_settings: {{gnb: {node}}}"
    settings = from_file(tmp_path, content)
    assert (settings.period_ms, settings.name, settings.decide_only) == (100, "no", False)
    gnb = settings.node_settings["gnb"]
    assert (gnb.slice, gnb.kpm_version, gnb.e2ap_version, gnb.anchor) == ("01020304", 3, 1, False)
    assert gnb.names == {"latency_ms": None}


def test_a_wrong_variable_is_refused_by_its_name():
    with pytest.raises(InputError, match="DBAAS_SERVICE_PORT: redis_port"):
        load_settings(None, {"DBAAS_SERVICE_PORT": "tcp://10.0.0.1:6379"})


def test_the_manual_lists_every_setting():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text()))
    assert XappSettings.model_fields.keys() - listed == set()
