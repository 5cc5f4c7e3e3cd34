"""From PCI to NR CGI. A UE names a cell by its PCI, and a control by its CGI, but PCIs repeat."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from enum import IntEnum

from honor.cells import Cell


class Origin(IntEnum):
    """Where they disagree on a cell's PCI, the later of these wins."""

    NEIGHBOUR_TABLE = 0
    E2_SETUP = 1
    CU = 2
    """The CU's own list of its cells, which is newer than a setup."""
    SETTING = 3


class PciTable:
    """What all nodes of one xApp have said. Each statement replaces its speaker's earlier one."""

    def __init__(self) -> None:
        self.revision = 0
        """It rises with each change, so that what was looked up can be kept until then."""
        self._said: dict[tuple[Origin, str], tuple[Hashable, Mapping[Cell, int]]] = {}
        self._neighbours: dict[Cell, dict[bool, frozenset[Cell]]] = {}
        self._by_pci: dict[int, set[Cell]] = {}
        self._by_gnb: dict[Hashable, tuple[Cell, ...]] = {}
        self._pcis: dict[Cell, int] = {}

    def learn(self, origin: Origin, node: str, gnb: Hashable, pcis: Mapping[Cell, int]) -> None:
        """`gnb` is the gNB that these cells belong to, or `None` if that is not known."""
        if self._said.get((origin, node), (gnb, {})) == (gnb, pcis):
            return
        self._said[origin, node] = gnb, dict(pcis)
        self.revision += 1
        self._pcis = {}
        by_pci, by_gnb = defaultdict[int, set[Cell]](set), defaultdict[Hashable, set[Cell]](set)
        for _, (owner, cells) in sorted(self._said.items(), key=lambda item: item[0]):
            self._pcis.update(cells)
            by_gnb[owner].update(cells)
        for cell, pci in self._pcis.items():
            by_pci[pci].add(cell)
        self._by_pci = dict(by_pci)
        self._by_gnb = {owner: tuple(sorted(cells)) for owner, cells in by_gnb.items()}

    def learn_neighbours(self, cell: Cell, neighbours: Collection[Cell], by_user: bool) -> None:
        self._neighbours.setdefault(cell, {})[by_user] = frozenset(neighbours)
        self.revision += 1

    def cells_of(self, gnb: Hashable) -> tuple[Cell, ...]:
        return self._by_gnb.get(gnb, ())

    def pci_of(self, cell: Cell) -> int | None:
        return self._pcis.get(cell)

    def cells_with(self, pci: int) -> set[Cell]:
        return self._by_pci.get(pci, set())

    def candidates(self, pci: int, serving: Cell) -> set[Cell]:
        """The cells that a UE of `serving` may mean. Only one of them alone is a target."""
        cells = self.cells_with(pci)
        if len(cells) > 1:
            lists = self._neighbours.get(serving, {})
            for by_user in (True, False):
                if listed := cells & lists.get(by_user, frozenset()):
                    return listed
        return cells
