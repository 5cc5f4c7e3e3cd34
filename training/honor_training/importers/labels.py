"""The logs' own names for cells and UEs, and the ids that a trace gives them."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from honor.cells import Cell, parse_cell, simulated_cell
from honor.errors import InputError
from honor.reports import Ids
from honor_training.importers import spelling

MAX_CELLS = 2000
MAX_UES = 1_000_000
NONE = -1
"""The code of no label. As an index it finds the last entry of a table, which is kept for it."""
PART_MARK = "@"
_MAX_ID = 2**62


class Labels:
    """Gives each label a code, counting from 0, and keeps the log's first spelling of it."""

    def __init__(self, what: str, limit: int) -> None:
        self._what, self._limit = what, limit
        self.codes: dict[str, int] = {}
        self.spellings: dict[str, str] = {}

    def code(self, label: str | None, spelled: str = "") -> int:
        if label is None:
            return NONE
        if label not in self.codes:
            if len(self.codes) == self._limit:
                raise InputError(
                    f"the logs name over {self._limit:,} {self._what}: check their columns"
                )
            self.codes[label] = len(self.codes)
            if spelled and spelled != label:
                self.spellings[label] = spelled
        return self.codes[label]

    def name(self, label: str) -> str:
        return self.spellings.get(label, label)


def fixed_label(name: str) -> str:
    """Of a cell that a map names. `12@1300` is PCI 12 on carrier 1300."""
    return PART_MARK.join(spelling.label(part) or part for part in name.split(PART_MARK))


def in_natural_order(labels: Iterable[str]) -> list[str]:
    def key(label: str) -> list[tuple[int, str]]:
        parts = re.split(r"([0-9]+)", label)
        return [(len(part) if index % 2 else 0, part) for index, part in enumerate(parts)]

    return sorted(labels, key=key)


def cell_ids(labels: Iterable[str]) -> dict[str, Cell]:
    """NR CGIs stay as they are. Other labels become the test bed's cells, in natural order."""
    ordered = in_natural_order(labels)
    if all(re.fullmatch(r"[0-9a-f]{6}-[0-9a-f]{9}", label) for label in ordered):
        return {label: parse_cell(label) for label in sorted(ordered)}
    return {label: simulated_cell(index) for index, label in enumerate(ordered)}


def carriers(labels: Iterable[str]) -> dict[str, list[str]]:
    """For each label that has no carrier, those that have its PCI and one."""
    known, found = set(labels), defaultdict(list)
    for label in in_natural_order(known):
        pci, mark, _ = label.partition(PART_MARK)
        if mark and pci in known:
            found[pci].append(label)
    return found


def vehicle_ids(ues: Labels) -> tuple[Ids, dict[int, str]]:
    """By code, and the names that the ids do not show. Numbers stay, and names follow them."""
    ids = {
        label: int(label)
        for label in ues.codes
        if label.isascii() and label.isdigit() and len(label) < 20 and int(label) < _MAX_ID
    }
    named = in_natural_order(ues.codes.keys() - ids.keys())
    ids |= {label: n for n, label in enumerate(named, max(ids.values(), default=0) + 1)}
    names = {n: ues.name(label) for label, n in ids.items() if ues.name(label) != str(n)}
    return np.array([ids[label] for label in ues.codes], dtype=np.int64), names
