"""`honor decode`, as a user runs it."""

import json

import pytest
import yaml
from typer.testing import CliRunner

from e2.wire import ROAD, Link, octets
from honor.e2 import e2ap, kpm
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.errors import InputError
from honor.snapshot import VehicleReport
from honor_cli.main import build_app
from support import honor

TRIGGER = "--type", "E2SM-KPM-EventTriggerDefinition"
MESSAGE = "--type", "E2SM-KPM-IndicationMessage"


def decode(*args, stdin=None):
    result = CliRunner().invoke(build_app(), ["decode", *args], stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_pdu_is_printed_with_the_records_inside_it():
    report = VehicleReport(7, ROAD[:1], {ROAD[1]: -3.5}, 2.5, 400)
    pdu = Link(Node(ROAD[:1]), ROAD[:2]).pdus([report])[0]
    run = honor("decode", pdu.hex(), "--type", "E2AP-PDU", "--json")
    assert (run.returncode, run.stderr) == (0, "")
    printed = json.loads(run.stdout)
    assert printed == yaml.safe_load(decode(pdu.hex()))
    assert printed["message"] == "RICindication"
    payload = printed["protocolIEs"][-1]["value"]["E2SM-KPM-IndicationMessage"]
    (item,) = payload["formats"]["format3"]["ueMeasReportList"]
    assert item["ueID"]["gNB-UEID"]["amf-UE-NGAP-ID"] == 7
    records = item["measReport"]["measData"][0]["measRecord"][:4]
    assert records == [{"noValue": None}, {"real": -3.5}, {"real": 25.0}, {"integer": 400}]


def test_bad_input_exits_with_2_and_no_traceback():
    run = honor("decode", "0005", "--json")
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.startswith("honor: HEX: not a valid E2AP-PDU")


@pytest.mark.parametrize(
    "text", ["1001116F", "10 01 11 6f\r\n", "10:01:11:6f", "0x10, 0x01, 0x11, 0x6F,", "0x1001116f"]
)
def test_hex_is_read_as_people_paste_it(text):
    expected = {"formats": {"format1": {"reportingPeriod": 70000}}}
    assert json.loads(decode(text, *TRIGGER, "--json")) == expected
    assert json.loads(decode("-", *TRIGGER, "--json", stdin="\ufeff" + text)) == expected


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["00g3"], "'g' is not a hex digit"),
        (["006"], "3 hex digits"),
        ([""], "0 hex digits"),
        (["0x0, 0x63, 0x1", *TRIGGER], "'0x0' is not whole octets"),
        (["0063", "--type", "Trigger"], "--type: 'Trigger' is not one of E2AP-PDU, "),
        (["006300", *TRIGGER], "bytes follow its end"),
        (["00", "--type", "E2SM-RC-RANFunctionDefinition", "--dialect", "ns-o-ran"], "no known"),
    ],
)
def test_bad_input_names_its_cause(args, cause):
    with pytest.raises(InputError, match=cause):
        decode(*args)


def test_values_that_json_lacks_are_text():
    message = kpm.encode_message([kpm.Report(None, [[float("nan"), float("-inf")]])])
    printed = json.loads(decode(message.hex(), *MESSAGE, "--json"))
    assert printed["formats"]["format1"]["measData"][0]["measRecord"] == [
        {"real": "nan"},
        {"real": "-inf"},
    ]


def test_the_e2ap_version_is_an_option_where_the_pdu_does_not_show_it():
    failure = m.ControlFailure(m.RequestId(1, 1), 3, m.Cause("ricRequest", "unspecified"))
    older = e2ap.encode(failure, 1).hex()
    assert "ricRequest: unspecified" in decode(older, "--e2ap", "1")
    assert "ricRequest: control-timer-expired" in decode(older)


def test_the_dialect_chooses_the_private_modules():
    pdu = octets("nsoran-indication-cucp").hex()
    assert "HO.SrcCellQual.RS-SINR.UEID" in decode(pdu, "--dialect", "ns-o-ran")
    message = octets("orange-message-cucp").hex()
    assert "L3servingSINR3gpp_cell_3" in decode(message, *MESSAGE, "--dialect", "orange")
