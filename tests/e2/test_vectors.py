"""Every PDU that other implementations wrote decodes to each of its values, and encodes back."""

from xml.etree.ElementTree import fromstring

import pytest

from e2.wire import octets, vectors
from honor.cells import nci_of, nr_cgi, plmn_of
from honor.e2 import e2ap, kpm, rc
from honor.e2.codec import from_bits
from honor.e2.describe import describe
from honor.e2.dialects import ns3, wineslab
from honor.e2.e2ap import ies, pdu
from honor.e2.e2ap import messages as m
from honor.e2.ue import UeId, gnb_ue_id

VECTORS = vectors()
PLMN = bytes.fromhex("00f110")
UE = gnb_ue_id(7, PLMN, 8, (7).to_bytes(8), amf=(2, 1, 3))
NAME_OF = {vector["hex"]: name for name, vector in VECTORS.items()}


def version_of(vector):
    return 1 if vector["version"].startswith("1") else 2


def e2ap_facts(data, vector):
    version = version_of(vector)
    message = e2ap.decode(data, version)
    kind, procedure = pdu.read(data, version)
    ies = {ie["id"]: ie["value"] for ie in procedure["value"]}
    facts = {
        "kind": kind,
        "procedure_code": procedure["procedureCode"],
        "ie_ids": list(ies),
        "message": e2ap.message_name(kind, procedure["procedureCode"]),
        "status": ies.get(24),
        "transaction_id": getattr(message, "transaction", None),
    }
    if hasattr(message, "request"):
        facts["requestor_id"] = message.request.requestor
        facts["instance_id"] = message.request.instance
        facts["ran_function_id"] = message.function
    refused = getattr(message, "not_admitted", ())
    facts["not_admitted"] = [action for action, _ in refused]
    if cause := getattr(message, "cause", None) or (refused and refused[0][1]):
        written = pdu.SCHEMAS[version].encode("Cause", (cause.group, cause.value))
        facts |= {"cause_group": cause.group, "cause": cause.value}
        facts["cause_index"] = int.from_bytes(written.ljust(2, b"\0")) >> 7 & 15
    if hasattr(message, "header"):
        for part in ("header", "message"):
            facts[f"{part}_hex"] = getattr(message, part).hex()
            facts[f"{part}_vector"] = NAME_OF.get(getattr(message, part).hex())
    match message:
        case m.SetupRequest(node, functions, components):
            facts |= {"plmn": node.plmn.hex(), "gnb_id": node.id, "gnb_id_bits": node.bits}
            facts["gnb_du_id"] = node.du_id
            facts["ran_function_ids"] = [function.id for function in functions]
            facts["revisions"] = [function.revision for function in functions]
            facts["oids"] = [function.oid for function in functions]
            facts["definition_vectors"] = [NAME_OF.get(f.definition.hex()) for f in functions]
            if vector["dialect"] == "wineslab":
                facts["cell_id"] = ns3.cell_id_of(node)
            for part in components:
                facts |= {"component": part.id.interface, "amf_name": part.id.name}
                facts |= {"request_part": part.request.hex(), "response_part": part.response.hex()}
        case m.SetupResponse(ric, accepted, _, components):
            facts |= {"plmn": ric.plmn.hex(), "ric_id": ric.id}
            facts["accepted"], facts["revisions"] = map(list, zip(*accepted, strict=True))
            for part, failure in components:
                facts |= {"component": part.interface, "amf_name": part.name}
                facts["component_outcome"] = "failure" if failure else "success"
        case m.SubscriptionRequest(_, _, trigger, actions):
            facts["trigger_vector"] = NAME_OF[trigger.hex()]
            facts["action_ids"] = [action.id for action in actions]
            facts["action_types"] = [action.type for action in actions]
            facts["action_vectors"] = [NAME_OF[action.definition.hex()] for action in actions]
        case m.SubscriptionResponse():
            facts["admitted"] = list(message.admitted)
        case m.Indication():
            facts |= {"action_id": message.action, "sequence_number": message.sequence_number}
            facts["indication_type"] = message.type
            facts["call_process_id"] = message.call_process and message.call_process.hex()
        case m.ControlRequest():
            facts["ack_request"] = message.ack
            if vector["dialect"] == "srsran":
                facts |= rc_header_facts(message.header) | rc_message_facts(message.message)
    return facts


def ue_facts(ue, prefix=""):
    own = {"kind": ue.form.removesuffix("-UEID"), "amf_ue_ngap_id": ue.amf_ue_ngap_id}
    own["f1ap_id"] = ue.members.get("gNB-CU-UE-F1AP-ID", next(iter(ue.f1ap_ids), None))
    own["ran_ue_id"] = ue.members.get("ran-UEID", b"").hex()
    facts = {prefix + key: value for key, value in own.items()}
    if "guami" in ue.members:
        plmn, facts["amf_region"], facts["amf_set"], facts["amf_pointer"] = ue.guami
        facts["plmn"] = plmn.hex()
    return facts


def column_facts(columns):
    if columns is None:
        return {"names": None}
    facts = {"names": [column.name for column in columns]}
    facts["meas_ids"] = facts["names"]
    facts["label_ncis"] = [column.cell and nci_of(column.cell) for column in columns]
    if not any(column.cell or column.narrowed for column in columns):
        facts["label"] = "noLabel"
    if columns[0].cell:
        facts["plmn"] = plmn_of(columns[0].cell).hex()
    return facts


def kpm_function_facts(data):
    function = kpm.decode_function(data)
    tree = kpm.SCHEMA.decode("E2SM-KPM-RANfunction-Description", data)
    return {
        "short_name": function.short_name,
        "oid": function.oid,
        "description": tree["ranFunction-Name"]["ranFunction-Description"],
        "trigger_style_name": tree["triggerStyles"][0]["name"],
        "report_styles": list(function.styles),
        "report_style_names": [style["name"] for style in tree["reportStyles"]],
        "message_formats": [style["messageFormat"] for style in tree["reportStyles"]],
        **{f"style{style}.names": list(names) for style, names in function.styles.items()},
    }


def kpm_action_facts(data):
    tree = kpm.SCHEMA.decode("E2SM-KPM-ActionDefinition", data)
    name, body = tree["formats"]
    facts = {"style": tree["ric-Style-Type"], "format": int(name[-1])}
    if name == "format5":
        for index, item in enumerate(body["matchingUEidList"]):
            facts |= ue_facts(UeId.of(item["ueID"]), f"ue{index}.")
        facts["granularity_ms"] = body["subscriptionInfo"]["granulPeriod"]
        return facts | column_facts(kpm.read_columns(body["subscriptionInfo"]["measInfoList"]))
    action = kpm.decode_action(data)
    facts |= column_facts(action.columns) | {"granularity_ms": action.granularity_ms}
    if action.cell:
        facts |= {"plmn": plmn_of(action.cell).hex(), "nci": nci_of(action.cell)}
    for test in action.conditions:
        facts |= {"test_type": test.type, "test_expr": test.comparison}
        facts["test_value_octets"] = test.value.hex()
    return facts


def kpm_header_facts(data):
    stamp, header = kpm.decode_header(data), kpm.header_tree(data)["formats"][1]
    return {
        "start_time": stamp.hex(),
        "unix_seconds": kpm.ntp_time_ms(stamp) / 1000,
        "file_format_version": header.get("fileFormatversion"),
        **{f"{a}_{b}": header.get(a + b.title()) for a, b in _HEADER_STRINGS},
    }


_HEADER_STRINGS = [("sender", "name"), ("sender", "type"), ("vendor", "name")]


def kpm_message_facts(data):
    name, body = kpm.message_tree(data)["formats"]
    reports = kpm.decode_message(data)
    facts = {"format": int(name[-1]), "length": len(data), "ue_count": len(reports)}
    facts |= column_facts(reports[0].columns) | {"granularity_ms": reports[0].granularity_ms}
    for index, row in enumerate(body.get("measData", ())):
        facts[f"row{index}"] = [value for _, value in row["measRecord"]]
        facts[f"row{index}.incomplete"] = "incompleteFlag" in row
    facts["amf_ue_ngap_ids"] = [report.ue and report.ue.amf_ue_ngap_id for report in reports]
    records = [value for report in reports for row in report.rows for value in row]
    facts["sum_of_integer_records"] = sum(value for value in records if isinstance(value, int))
    for index, (ue, rows, columns, _) in enumerate(reports if name == "format3" else ()):
        facts |= ue_facts(ue, f"ue{index}.") | {f"ue{index}.values": rows[0]}
        facts[f"ue{index}.imsi"] = (ue.amf_ue_ngap_id or 0).to_bytes(5, "little").decode("latin1")
        facts |= {f"ue{index}/{c.name}": row for c, row in zip(columns or (), rows, strict=False)}
    return facts


def rc_function_facts(data):
    function = rc.decode_function(data)
    tree = rc.SCHEMA.decode("E2SM-RC-RANFunctionDefinition", data)
    (((style, action), parameters),) = function.actions.items()
    return {
        "short_name": function.short_name,
        "oid": function.oid,
        "description": tree["ranFunction-Name"]["ranFunction-Description"],
        "style": style,
        "style_name": tree["control"]["styles"][0]["name"],
        "action_id": action,
        "action_name": tree["control"]["styles"][0]["actions"][0]["name"],
        "parameter_ids": list(parameters),
        "parameter_names": list(parameters.values()),
    }


def rc_header_facts(data):
    ue, (style, action) = rc.decode_header(data)
    facts = {key: value for key, value in ue_facts(ue).items() if key != "kind"}
    imsi = int.from_bytes(ue.members.get("ran-UEID", b""), "little")
    return facts | {"style": style, "action_id": action, "imsi": imsi}


def rc_message_facts(data):
    (parameter,) = rc.SCHEMA.decode("E2SM-RC-ControlMessage", data)["formats"][1]["ranP-List"]
    path = [parameter["ranParameter-ID"]]
    while parameter["valueType"][0] == "structure":
        (parameter,) = parameter["valueType"][1]["value"]["parameters"]
        path.append(parameter["ranParameter-ID"])
    leaf, value = parameter["valueType"][1]["value"]
    facts = {"parameter_path": path, "leaf": leaf}
    if leaf == "valueBitS":
        return facts | {"leaf_hex": value[0].hex(), "target_cell": from_bits(value) - 48}
    cell = rc.decode_message(rc.Service.HANDOVER, data)
    return facts | {"leaf_hex": value.hex(), "plmn": plmn_of(cell).hex(), "nci": nci_of(cell)}


def wineslab_facts(data, type_name):
    body = wineslab.SCHEMA.decode(type_name, data)[1]
    if type_name == "E2SM-KPM-IndicationHeader":
        node = ies.read_node(body["node"])
        facts = {"timestamp_ms": int.from_bytes(body["collectionStartTime"]), "node": node.kind}
        cell_id = ns3.cell_id_of(node)
        return facts | {"plmn": node.plmn.hex(), "id_bits": node.bits, "cell_id": cell_id}
    if type_name == "E2SM-RC-ControlHeader":
        facts = {"ue_id": body["ueId"].decode(), "style": body["ric-Style-Type"]}
        return facts | {"action_id": body["ric-ControlAction-ID"]}
    if type_name == "E2SM-RC-ControlMessage":
        (parameter,) = body["ranP-List"]
        element = parameter["valueType"][1]
        text = element["value"][1].decode()
        facts = {"parameter_id": parameter["ranParameter-ID"], "key_flag": element["keyFlag"]}
        return facts | {"value": text, "target_cell": int(text[-1])}
    container, content = body["pm-Containers"][0]["performanceContainer"]
    ues = {ue["ueId"].decode(): ue["measurements"] for ue in body.get("ues", ())}
    facts = {"container": container, "cell_object_id": body["cellObjectID"], "ue_ids": list(ues)}
    facts["active_ues"] = content.get("numberOfActive-UEs")
    for owner, measurements in {"cell": body.get("measurements", ()), **ues}.items():
        for item in measurements:
            name, (form, value) = item["pmType"][1], item["pmVal"]
            facts[f"{owner}/{name}"] = value
            if form == "valueRRC":
                cells, codes = map(list, zip(*wineslab.sinr_codes(value), strict=True))
                if "Src" in name:
                    facts[f"{owner}/serving_cell"], facts[f"{owner}/serving_sinr_code"] = (
                        cells + codes
                    )
                else:
                    facts[f"{owner}/neighbour_cells"] = cells
                    facts[f"{owner}/neighbour_sinr_codes"] = codes
    return facts


def xml_facts(data):
    assert e2ap.is_xml_reply(data)
    root = fromstring(describe(data, "E2AP-PDU", "ns-o-ran")["xml"].rstrip("\0"))
    tags = {"requestor_id": "ricRequestorID", "instance_id": "ricInstanceID"}
    facts = {key: int(root.findtext(f".//{tag}")) for key, tag in tags.items()}
    facts |= {"ran_function_id": int(root.findtext(".//RANfunctionID")), "length": len(data)}
    return facts | {"starts_with": f"<{root.tag}>", "message": root.find("*/value")[0].tag}


READERS = {
    "E2SM-KPM-RANfunction-Description": kpm_function_facts,
    "E2SM-KPM-EventTriggerDefinition": lambda data: {"period_ms": kpm.decode_trigger(data)},
    "E2SM-KPM-ActionDefinition": kpm_action_facts,
    "E2SM-KPM-IndicationHeader": kpm_header_facts,
    "E2SM-KPM-IndicationMessage": kpm_message_facts,
    "E2SM-RC-RANFunctionDefinition": rc_function_facts,
    "E2SM-RC-ControlHeader": rc_header_facts,
    "E2SM-RC-ControlMessage": rc_message_facts,
    "XML text, not PER": xml_facts,
}


@pytest.mark.parametrize("name", VECTORS)
def test_a_vector_decodes_to_every_one_of_its_values(name):
    vector, data = VECTORS[name], octets(name)
    expected = dict(vector["expect"])
    if "cause" in expected:
        expected["cause"] = expected["cause"].lower()  # E2AP 1 spells one with a capital.
    if vector["type"] == "E2AP-PDU":
        facts = e2ap_facts(data, vector)
    elif vector["version"] == "ns-o-ran":
        facts = wineslab_facts(data, vector["type"])
    else:
        facts = READERS[vector["type"]](data)
    assert {key: facts.get(key, "not read") for key in expected} == expected


@pytest.mark.parametrize("name", [n for n, v in VECTORS.items() if v["type"] == "E2AP-PDU"])
def test_an_e2ap_vector_encodes_to_the_same_bytes(name):
    version = version_of(VECTORS[name])
    message = e2ap.decode(octets(name), version)
    written = e2ap.encode(message, version)
    if name.startswith(("nsoran-setup", "nsoran-subscription")):
        # That peer marks list items `reject`, where the standard has `ignore`.
        differing = {(a, b) for a, b in zip(octets(name), written, strict=True) if a != b}
        assert differing == {(0x00, 0x40)}
        assert e2ap.decode(written, version) == message
    else:
        assert written == octets(name)


def _again(encode, decode):
    return lambda data: encode(decode(data))


_ACTION = _again(kpm.encode_action, kpm.decode_action)
_TARGET = nr_cgi(PLMN, 6581)
WRITERS = {
    "kpm3-ran-function-description": _again(kpm.encode_function, kpm.decode_function),
    "kpm3-event-trigger": lambda _: kpm.encode_trigger(100),
    "kpm3-event-trigger-long": lambda _: kpm.encode_trigger(70000),
    "kpm3-action-1": _ACTION,
    "kpm3-action-4": _ACTION,
    "kpm4-action-4-cell-labels": _ACTION,
    "kpm3-header": lambda _: kpm.encode_header(kpm.ntp_stamp(1767312061250)),
    "kpm2-header": lambda _: kpm.encode_header(kpm.ntp_stamp(1767312061000)[:4]),
    "kpm3-message-1-heartbeat": _again(kpm.encode_message, kpm.decode_message),
    "rc-ran-function-definition": lambda _: rc.encode_function([rc.Service.HANDOVER]),
    "rc-handover-header": lambda _: rc.encode_header(UE, rc.Service.HANDOVER),
    "rc-handover-message-cgi9": lambda _: rc.encode_message(rc.Service.HANDOVER, _TARGET),
    "rc-handover-message-cgi8": lambda _: rc.encode_message(
        rc.Service.HANDOVER, _TARGET, "nr-cgi-8"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_we_write_the_bytes_of_a_service_model_vector(name):
    assert WRITERS[name](octets(name)) == octets(name)


@pytest.mark.parametrize("name", [name for name in VECTORS if "-message-3" in name])
def test_a_report_with_reals_encodes_to_the_same_values(name):
    reports = kpm.decode_message(octets(name))
    assert kpm.decode_message(kpm.encode_message(reports)) == reports


def test_format_2_gives_each_ue_its_own_records():
    reports = kpm.decode_message(octets("kpm3-message-2"))
    assert [(r.ue.amf_ue_ngap_id, r.rows) for r in reports] == [
        (7, [[8.2, 288]]),
        (8, [[26.5, None]]),
    ]


@pytest.mark.parametrize("name", [name for name in VECTORS if name.startswith("e2ap2-")])
def test_a_vector_translates_to_the_other_versions_vector(name):
    older = name.replace("e2ap2", "e2ap1")
    if older not in VECTORS:
        assert e2ap.translate(octets(name), 2, 1) == octets(name)
    elif "setup" in name:  # E2AP 1 cannot carry the transaction and the components.
        assert e2ap.translate(octets(name), 2, 1) == octets(older)
    elif name == "e2ap2-subscription-failure":  # E2AP 2 does not say which action failed.
        assert e2ap.translate(octets(older), 1, 2) == octets(name)
    else:
        assert e2ap.translate(octets(name), 2, 1) == octets(older)
        assert e2ap.translate(octets(older), 1, 2) == octets(name)


@pytest.mark.parametrize("name", [n for n, v in VECTORS.items() if v["type"].startswith("E2")])
def test_describe_takes_the_vector_and_finds_its_e2ap_version(name):
    vector = VECTORS[name]
    dialect = {"wineslab": "ns-o-ran", "orange": "orange"}.get(vector["dialect"], "standard")
    described = describe(octets(name), vector["type"], dialect)
    if vector["type"] == "E2AP-PDU":
        assert described["message"] == vector["expect"]["message"]
        assert [ie["id"] for ie in described["protocolIEs"]] == vector["expect"]["ie_ids"]
        found = e2ap.decode(octets(name), described["e2apVersion"])
        assert found == e2ap.decode(octets(name), version_of(vector))
    else:
        assert described
