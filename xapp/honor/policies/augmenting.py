"""The best assignment by successive shortest paths, for any number of vehicles.

Every vehicle starts on its best cell. A cell with too many then passes one on, along the chain of
moves that loses the least score and ends at a free seat. Each cell has a price, which keeps the
cost of every move at 0 or more, so that Dijkstra's search finds that chain. The search stops at the
first free seat, and so its work depends on the crowd around the cell and not on the road's size.
"""

from heapq import heappop, heappush
from math import inf
from typing import TypeAlias

import numpy as np

from honor.reports import Floats, Indices

_Move: TypeAlias = tuple[float, int, int]
"""The score that it loses; its link, as a flat index of `scores`; and its place in the list of
`_FirstMoves`, or -1."""


def augmented(scores: Floats, cells: Indices, seats: Indices) -> Indices:
    """Each vehicle's column. The arguments are those of `assign`, and all vehicles must fit."""
    seating = _Seating(scores, cells, seats)
    for cell in range(len(seats)):
        while seating.free[cell] < 0:
            seating.relieve(cell)
    return seating.column


class _FirstMoves:
    """All moves away from the vehicles' best cells, sorted by source, target and loss."""

    def __init__(self, scores: Floats, cells: Indices, best: Indices, cell_count: int) -> None:
        own = np.arange(len(best)), best
        links = ((scores > -inf) & (cells != cells[own][:, None])).ravel().nonzero()[0]
        lost = (scores[own][:, None] - scores).take(links)
        pair = (cells[own][:, None] * cell_count + cells).take(links)
        by_loss = lost.argsort()
        # Sorting one key, which holds the rank of the loss, is much quicker than a stable sort.
        keys = np.sort(pair[by_loss] * len(links) + np.arange(len(links)))
        self._pair, rank = np.divmod(keys, max(len(links), 1))
        self._lost, self._links = lost[by_loss[rank]], links[by_loss[rank]]
        heads = np.diff(self._pair, prepend=-1).nonzero()[0]
        source, target = np.divmod(self._pair[heads], cell_count)
        self._heads = [a.tolist() for a in (target, self._lost[heads], self._links[heads], heads)]
        self._bounds = source.searchsorted(np.arange(cell_count + 1)).tolist()

    def cheapest(self, source: int) -> dict[int, list[_Move]]:
        """For each target, a heap of one move."""
        part = slice(self._bounds[source], self._bounds[source + 1])
        heads = zip(*(column[part] for column in self._heads), strict=True)
        return {target: [(lost, link, place)] for target, lost, link, place in heads}

    def after(self, place: int) -> _Move | None:
        """The next between the same two cells."""
        if 0 <= place < len(self._pair) - 1 and self._pair[place] == self._pair[place + 1]:
            return self._lost.item(place + 1), self._links.item(place + 1), place + 1
        return None


class _Seating:
    def __init__(self, scores: Floats, cells: Indices, seats: Indices) -> None:
        self.column: Indices = scores.argmax(axis=1)
        first = cells[np.arange(len(cells)), self.column]
        self.free: list[int] = (seats - np.bincount(first, minlength=len(seats))).tolist()
        self._scores, self._cells, self._width = scores, cells, scores.shape[1]
        self._cell_of: list[int] = first.tolist()
        self._prices = [0.0] * len(seats)
        self._first_moves = _FirstMoves(scores, cells, self.column, len(seats))
        self._moves: dict[int, dict[int, list[_Move]]] = {}
        """By source and target, a heap. It may still hold moves of vehicles that have left."""

    def relieve(self, start: int) -> None:
        end, arrival = self._search(start)
        self.free[end] -= 1
        self.free[start] += 1
        while end != start:
            row, column = divmod(arrival[end], self._width)
            self.column[row] = column
            self._cell_of[row], end = end, self._cell_of[row]
            self._add_moves(row, column)

    def _search(self, start: int) -> tuple[int, dict[int, int]]:
        """The nearest cell with a free seat, and by cell the link that leads there."""
        prices, cell_of, free, width = self._prices, self._cell_of, self.free, self._width
        best, queue, to_a_seat = {start: 0.0}, [(0.0, start)], inf
        passed: dict[int, float] = {}
        arrival: dict[int, int] = {}
        while True:
            cost, cell = heappop(queue)
            if free[cell] > 0:
                break
            if cell in passed:
                continue
            passed[cell], base = cost, cost - prices[cell]
            for target, moves in self._moves_from(cell).items():
                while moves and (total := base + moves[0][0] + prices[target]) < to_a_seat:
                    if cell_of[moves[0][1] // width] == cell:
                        if total < best.get(target, inf) and target not in passed:
                            best[target], arrival[target] = total, moves[0][1]
                            to_a_seat = total if free[target] > 0 else to_a_seat
                            heappush(queue, (total, target))
                        break
                    if following := self._first_moves.after(heappop(moves)[2]):
                        heappush(moves, following)
        for nearer, its_cost in passed.items():
            prices[nearer] += cost - its_cost
        return cell, arrival

    def _moves_from(self, cell: int) -> dict[int, list[_Move]]:
        if cell not in self._moves:
            self._moves[cell] = self._first_moves.cheapest(cell)
        return self._moves[cell]

    def _add_moves(self, row: int, column: int) -> None:
        """For a vehicle that has just arrived."""
        cell, scores = self._cell_of[row], self._scores[row].tolist()
        moves, links = self._moves_from(cell), zip(self._cells[row].tolist(), scores, strict=True)
        for link, (target, score) in enumerate(links, row * self._width):
            if score > -inf and target != cell:
                heappush(moves.setdefault(target, []), (scores[column] - score, link, -1))
