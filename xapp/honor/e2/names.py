"""The name that the OSC's E2 termination gives a node (its `BuildRunName.h`)."""

from honor.e2.e2ap.messages import NodeId

_ENB_PREFIXES = {20: "macro", 28: "home", 18: "shortmacro", 21: "longmacro"}


def node_name(node: NodeId) -> str:
    """`gnb_001_001_00000001`: the kind, MCC, MNC and id, then the DU's or CU-UP's own id."""
    prefix, part = "gnb", ""
    if node.kind == "en-gNB":
        prefix = "en_gnb"
    elif node.kind != "gNB":
        prefix = f"{'ng_enB' if node.kind == 'ng-eNB' else 'enB'}_{_ENB_PREFIXES.get(node.bits)}"
    elif node.du_id is None and node.cu_up_id is not None:
        prefix, part = "gnbc", f"_{node.cu_up_id:x}"
    elif node.cu_up_id is None and node.du_id is not None:
        prefix, part = "gnbd", f"_{node.du_id:x}"
    digits = [digit for octet in node.plmn for digit in (octet & 0xF, octet >> 4)]
    if digits[3] == 0xF:  # A two-digit MNC
        digits[3] = 0
    mcc, mnc = ("".join(map(str, code)) for code in (digits[:3], digits[3:]))
    return f"{prefix}_{mcc}_{mnc}_{node.id.to_bytes((node.bits + 7) // 8).hex()}{part}"
