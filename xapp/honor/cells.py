"""Cell identities, and the road that a set of cells covers."""

import re
from dataclasses import dataclass
from typing import TypeAlias

from honor.errors import InputError

Cell: TypeAlias = int
"""An NR CGI (TS 38.413 9.3.1.7) as one integer: the 3 PLMN octets above the 36-bit NCI."""

NCI_BITS = 36
TEST_PLMN = bytes.fromhex("00f110")  # MCC 001, MNC 01
SLOT_S = 0.1
NO_LIMIT = 2**31 - 1
"""The capacity of a cell that takes any number of UEs."""


def nr_cgi(plmn: bytes, nci: int) -> Cell:
    return int.from_bytes(plmn) << NCI_BITS | nci


def plmn_of(cell: Cell) -> bytes:
    return (cell >> NCI_BITS).to_bytes(3)


def nci_of(cell: Cell) -> int:
    return cell & (1 << NCI_BITS) - 1


def simulated_cell(index: int) -> Cell:
    """The cell of a scenario's RSU `index`, from 0: cell 1 of the 32-bit gNB id `index + 1`."""
    return nr_cgi(TEST_PLMN, (index + 1) << 4 | 1)


def format_cell(cell: Cell) -> str:
    """The PLMN octets and the NCI in hex, as they are on the wire: `00f110-000000011`."""
    return f"{plmn_of(cell).hex()}-{nci_of(cell):09x}"


def parse_cell(text: str) -> Cell:
    match = re.fullmatch(r"([0-9a-f]{6})-([0-9a-f]{1,9})", text.strip().lower())
    if not match:
        raise InputError(
            f"{text!r} is not a cell: write the PLMN octets and the NR cell identity in hex, "
            f"such as {format_cell(simulated_cell(0))}"
        )
    return nr_cgi(bytes.fromhex(match[1]), int(match[2], 16))


@dataclass(frozen=True, slots=True)
class Road:
    """What a policy knows before the first report."""

    cells: tuple[Cell, ...]
    """In the order of the model's RSUs, where a model has one."""
    capacity: int = NO_LIMIT
    """Vehicles that one cell may serve at once. The paper's Eq. 1c has 1."""
    slot_s: float = SLOT_S
    cluster_size: int = 1
    """Cells that may serve one vehicle at once. 1 where the nodes offer only handover."""

    def seats(self, cell: Cell) -> int:
        return self.capacity

    def allows(self, cells: tuple[Cell, ...]) -> bool:
        """Whether these cells may serve one vehicle together."""
        return 0 < len(set(cells)) == len(cells) <= self.cluster_size
