"""A node's cells, as it lists them in the F1 Setup Request inside its E2 setup."""

from collections.abc import Mapping, Sequence

from honor.cells import Cell, plmn_of
from honor.e2.codec import E2Error, Schema, Tree, boundary, from_bits, from_cgi, to_bits, to_cgi
from honor.e2.e2ap.pdu import ie

SCHEMA = Schema("f1ap")
_F1_SETUP = 1
_DU_ID, _CELL, _CELLS, _TRANSACTION, _RRC_VERSION = 42, 43, 44, 78, 171
_CU_RRC_VERSION = 170

# F1AP demands a carrier, which nothing here reads: band n257 at 28 GHz, 66 blocks at 120 kHz.
_CARRIER = {
    "frequency": {"arfcn": 2_079_167, "bands": [{"band": 257, "sulBands": []}]},
    "bandwidth": {"scs": "scs120", "nrbIndex": {"index": 10}},
}
_PCIS = 1008
_CGI_EXTENSIONS = 0b11


def setup_request(
    du_id: int, cells: Sequence[Cell], pcis: Mapping[Cell, int] | None = None
) -> bytes:
    """F1AP demands a PCI, so without `pcis` each cell gets one that follows from its identity."""

    def served(cell: Cell) -> Tree:
        information = {
            "nRCGI": to_cgi(cell),
            "pci": pcis[cell] if pcis else cell % _PCIS,
            "plmns": [{"plmn": plmn_of(cell)}],
            "mode": ("tdd", _CARRIER),
            "measurementTiming": b"",
        }
        return ie(_CELL, "reject", SCHEMA.encode("ServedCell", {"information": information}))

    members = [
        ie(_TRANSACTION, "reject", SCHEMA.encode("TransactionID", 0)),
        ie(_DU_ID, "reject", SCHEMA.encode("Id36", du_id)),
        ie(_CELLS, "reject", SCHEMA.encode("ServedCells", [served(cell) for cell in cells])),
        ie(_RRC_VERSION, "reject", SCHEMA.encode("RrcVersion", {"latest": to_bits(0, 3)})),
    ]
    body = SCHEMA.encode("Message", {"protocolIEs": members})
    procedure = {"procedureCode": _F1_SETUP, "criticality": "reject", "value": body}
    return SCHEMA.encode("F1AP-PDU", ("initiating", procedure))


def setup_response() -> bytes:
    """TS 38.473 9.2.1.5, with the mandatory IEs alone."""
    members = [
        ie(_TRANSACTION, "reject", SCHEMA.encode("TransactionID", 0)),
        ie(_CU_RRC_VERSION, "reject", SCHEMA.encode("RrcVersion", {"latest": to_bits(0, 3)})),
    ]
    body = SCHEMA.encode("Message", {"protocolIEs": members})
    procedure = {"procedureCode": _F1_SETUP, "criticality": "reject", "value": body}
    return SCHEMA.encode("F1AP-PDU", ("successful", procedure))


def served_cells(request: bytes) -> dict[Cell, int | None]:
    """Each with its PCI, unless its NR CGI has extensions, of which no release defines any."""
    with boundary("not a valid F1 Setup Request"):
        kind, procedure = SCHEMA.decode("F1AP-PDU", request)
        if kind != "initiating" or procedure["procedureCode"] != _F1_SETUP:
            raise E2Error("the F1 message is no F1 Setup Request")
        starts = [
            SCHEMA.decode("ServedCellStart", item["value"])
            for member in SCHEMA.decode("Message", procedure["value"])["protocolIEs"]
            if member["id"] == _CELLS
            for item in SCHEMA.decode("ServedCells", member["value"])
        ]
    return {from_cgi(start): _pci(start) for start in starts}


def _pci(start: Tree) -> int | None:
    readable = not from_bits(start["flags"]) & _CGI_EXTENSIONS and start["pci"] < _PCIS
    return start["pci"] if readable else None
