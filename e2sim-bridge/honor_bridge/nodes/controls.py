"""Checks the controls of one slot together."""

from collections.abc import Sequence
from typing import NamedTuple

from honor.association import Association, feasible
from honor.cells import Cell, Road, format_cell
from honor.e2.e2ap.messages import CONTROL_FAILED_TO_EXECUTE, CONTROL_MESSAGE_INVALID, Cause
from honor.e2.node import Command
from honor.snapshot import Vehicle


class Order(NamedTuple):
    node_cells: tuple[Cell, ...]
    """The cells of the node that got the control."""
    command: Command


class Refusal(NamedTuple):
    cause: Cause
    reason: str
    """For the log: E2AP's causes do not tell these apart."""


def settle(
    road: Road, current: Association, orders: Sequence[Order]
) -> tuple[Association, list[Refusal | None]]:
    """The moves to make, and for each order its refusal if it has one.

    Swaps and chains pass whole, and a move that needs the room of a refused one is refused too.
    With clusters, a vehicle's orders are one change and stand or fall together.
    """
    refusals: list[Refusal | None] = [None] * len(orders)
    changes: dict[Vehicle, list[int]] = {}
    for index, (node_cells, command) in enumerate(orders):
        serving = current.get(command.vehicle)
        if serving is None or serving[0] not in node_cells:
            refusals[index] = _invalid("the node does not serve this UE")
        elif road.cluster_size == 1 and command.vehicle in changes:
            refusals[index] = _impossible("the UE is already in a handover")
        elif road.cluster_size == 1 and (refusal := _refusal(road, serving, command)):
            refusals[index] = refusal
        else:
            changes.setdefault(command.vehicle, []).append(index)

    outcomes = {
        vehicle: _fold(road, current[vehicle], [orders[index].command for index in indices])
        for vehicle, indices in changes.items()
    }
    wanted = {v: cells for v, cells in outcomes.items() if not isinstance(cells, Refusal)}
    moves = feasible(current, wanted, road.seats)
    for vehicle, outcome in outcomes.items():
        if vehicle not in moves:
            refusal = outcome if isinstance(outcome, Refusal) else _impossible("the RSU is full")
            for index in changes[vehicle]:
                refusals[index] = refusal
    return dict(sorted(moves.items())), refusals


def _fold(
    road: Road, serving: tuple[Cell, ...], commands: Sequence[Command]
) -> tuple[Cell, ...] | Refusal:
    for command in commands:
        if refusal := _refusal(road, serving, command):
            return refusal
        serving = command.applied_to(serving)
    if not 0 < len(serving) <= road.cluster_size:
        return _impossible(f"the UE would have {len(serving)} cells, not 1 to {road.cluster_size}")
    if not road.allows(serving):
        return _impossible("a VAP serves a UE alone")
    return serving


def _refusal(road: Road, serving: tuple[Cell, ...], command: Command) -> Refusal | None:
    for cell in command.cells:
        if cell not in road.cells:
            return _invalid(f"there is no cell {format_cell(cell)}")
        if cell in {"handover": serving[:1], "add": serving}.get(command.kind, ()):
            return _invalid(f"the cell {format_cell(cell)} already serves the UE")
        if command.kind == "release" and cell not in serving[1:]:
            return _invalid(f"the cell {format_cell(cell)} is not a secondary cell of the UE")
    return None


def _invalid(reason: str) -> Refusal:
    return Refusal(CONTROL_MESSAGE_INVALID, reason)


def _impossible(reason: str) -> Refusal:
    return Refusal(CONTROL_FAILED_TO_EXECUTE, reason)
