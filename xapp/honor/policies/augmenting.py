"""The best assignment by successive shortest paths, for any number of vehicles.

Every vehicle starts on its best cell. A cell with too many then passes one on, along the chain of
moves that loses the least score and ends at a free seat. Each cell has a price, which keeps the
cost of every move at 0 or more, so that Dijkstra's search finds that chain. The search stops at the
first free seat, and so its work depends on the crowd around the cell and not on the road's size.
"""

from collections import defaultdict
from heapq import heapify, heappop, heappush
from math import inf
from typing import TypeAlias

import numpy as np

from honor.reports import Floats, Indices

_Move: TypeAlias = tuple[float, int, int]
"""The score that it loses, the vehicle's row, and the column that the vehicle takes."""


def augmented(scores: Floats, cells: Indices, seats: Indices) -> Indices:
    """Each vehicle's column. The arguments are those of `assign`, and all vehicles must fit."""
    seating = _Seating(scores, cells, seats)
    for cell in range(len(seats)):
        while seating.free[cell] < 0:
            seating.relieve(cell)
    return seating.column


class _Seating:
    def __init__(self, scores: Floats, cells: Indices, seats: Indices) -> None:
        self.column: Indices = scores.argmax(axis=1)
        first = cells[np.arange(len(cells)), self.column]
        load = np.bincount(first, minlength=len(seats))
        self.free: list[int] = (seats - load).tolist()
        self._scores, self._cells = scores, cells
        self._cell_of: list[int] = first.tolist()
        self._prices = [0.0] * len(seats)
        self._by_cell, self._ends = first.argsort(kind="stable"), [0, *load.cumsum().tolist()]
        self._moves: dict[int, defaultdict[int, list[_Move]]] = {}
        """By source and target, a heap. It still holds the moves of vehicles that have left."""

    def relieve(self, start: int) -> None:
        prices, cell_of = self._prices, self._cell_of
        best, queue = {start: 0.0}, [(0.0, start)]
        passed: dict[int, float] = {}
        arrival: dict[int, _Move] = {}
        while True:
            cost, cell = heappop(queue)
            if self.free[cell] > 0:
                break
            if cell in passed:
                continue
            passed[cell], base = cost, cost - prices[cell]
            for target, moves in self._moves_from(cell).items():
                while moves and cell_of[moves[0][1]] != cell:
                    heappop(moves)
                if moves and target not in passed:
                    total = base + moves[0][0] + prices[target]
                    if total < best.get(target, inf):
                        best[target], arrival[target] = total, moves[0]
                        heappush(queue, (total, target))
        for nearer, its_cost in passed.items():
            prices[nearer] += cost - its_cost
        self.free[cell] -= 1
        self.free[start] += 1
        while cell != start:
            _, row, column = arrival[cell]
            self.column[row] = column
            cell_of[row], cell = cell, cell_of[row]
            self._add_moves(row)

    def _moves_from(self, cell: int) -> defaultdict[int, list[_Move]]:
        """They are listed when they are first needed."""
        if cell not in self._moves:
            moves = self._moves[cell] = defaultdict(list)
            rows = self._by_cell[self._ends[cell] : self._ends[cell + 1]]
            scores, cells = self._scores[rows], self._cells[rows]
            at = row, column = ((scores > -inf) & (cells != cell)).nonzero()
            lost = scores.max(axis=1)[row] - scores[at]
            listed = zip(lost.tolist(), rows[row].tolist(), column.tolist(), strict=True)
            for target, move in zip(cells[at].tolist(), listed, strict=True):
                moves[target].append(move)
            for heap in moves.values():
                heapify(heap)
        return self._moves[cell]

    def _add_moves(self, row: int) -> None:
        """For a vehicle that has just arrived."""
        cell, scores = self._cell_of[row], self._scores[row].tolist()
        moves, own = self._moves_from(cell), scores[self.column[row]]
        for column, target in enumerate(self._cells[row].tolist()):
            if scores[column] > -inf and target != cell:
                heappush(moves[target], (own - scores[column], row, column))
