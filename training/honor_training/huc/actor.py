"""`huc-ddpg`: the MDP's state and action (section VI-B), and the policy that runs the actor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from honor.association import Association
from honor.cells import Cell
from honor.errors import InputError
from honor.policies.huc.migration import in_order
from honor.policies.matching import Floats, Mask
from honor.policies.model_file import Model
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.snapshot import Snapshot
from honor_sim.freeway import Freeway, FreewayRan
from honor_training.huc.dual import within_reach

RECIPE = "huc-ddpg"
THRESHOLD = 0.5
_OUT_OF_SIGHT = 2.0
"""Offsets count in coverage distances, and stop here. So does that of a cell that is not there."""


class DdpgSettings(PolicySettings):
    model: str | None = None


@dataclass(frozen=True)
class Layout:
    """Each vehicle sees its nearest `rsus` RSUs and `vaps` VAPs, and has an action bit for each.

    Nearest first, so a model also runs with other numbers of RSUs and VAPs than it was trained on.
    """

    vehicles: int
    rsus: int
    vaps: int

    @classmethod
    def of_scenario(cls, scenario: Freeway) -> Self:
        return cls(scenario.vehicles.count, scenario.cluster_size, scenario.vaps.count)

    @classmethod
    def of_model(cls, model: Model) -> Self:
        """Also checks that it is a model of this recipe, and that it runs."""
        names = model.card.features
        layout = cls(
            sum(name.endswith(".x") for name in names),
            *(sum(n.startswith(f"vue0.{kind}") for n in names) // 2 for kind in ("rsu", "vap")),
        )
        model.expect(RECIPE, layout.features)
        model.probe((1, layout.actions), state=np.zeros((1, len(names)), dtype=np.float32))
        return layout

    @property
    def actions(self) -> int:
        return self.vehicles * (self.rsus + self.vaps)

    @property
    def features(self) -> tuple[str, ...]:
        """Eq. 35."""
        cells = [f"rsu{i}" for i in range(self.rsus)] + [f"vap{i}" for i in range(self.vaps)]
        own = ["x", *(f"{cell}.{part}" for part in ("offset", "serves") for cell in cells)]
        return (*(f"vue{i}.{name}" for i in range(self.vehicles) for name in own), "collision")


class Repair(NamedTuple):
    association: Association
    infeasible: bool
    """Whether the action as given mixed RSUs with a VAP, or left a vehicle without a cell."""


class Observer:
    """Builds each slot's state, and turns the action for it into an Association."""

    def __init__(self, ran: FreewayRan, layout: Layout) -> None:
        if layout.vehicles != ran.scenario.vehicles.count:
            raise InputError(
                f"policy {RECIPE}: the model steers {layout.vehicles} vehicles, and this scenario "
                f"has {ran.scenario.vehicles.count}: train one with `honor train --recipe {RECIPE}`"
            )
        self._ran, self._layout = ran, layout
        self._collision = False
        self._seen: list[list[Cell | None]] = []

    def state(self, snapshot: Snapshot) -> Floats:
        ran, layout, scenario = self._ran, self._layout, self._ran.scenario
        vehicles_m = ran.episode.vehicles_m[snapshot.slot - 1]
        apart_m = ran.episode.cells_m[snapshot.slot - 1] - vehicles_m[:, None]
        distance_m = np.hypot(apart_m[..., 0], apart_m[..., 1])
        rows, rsus = np.arange(layout.vehicles)[:, None], scenario.rsus.count
        offsets = np.full((layout.vehicles, layout.rsus + layout.vaps), _OUT_OF_SIGHT)
        seen = np.full(offsets.shape, -1)
        for first, count, cells, coverage_m in (
            (0, min(layout.rsus, scenario.cluster_size), slice(0, rsus), scenario.rsus.coverage_m),
            (layout.rsus, layout.vaps, slice(rsus, None), scenario.vaps.coverage_m),
        ):
            nearest = np.argsort(distance_m[:, cells], kind="stable")[:, :count] + cells.start
            columns = slice(first, first + nearest.shape[1])
            offsets[:, columns] = apart_m[rows, nearest, 0] / coverage_m
            seen[:, columns] = np.where(distance_m[rows, nearest] <= coverage_m, nearest, -1)
        self._seen = [[ran.road.cells[i] if i >= 0 else None for i in row] for row in seen.tolist()]
        serves = [
            [cell in report.serving for cell in row]
            for report, row in zip(snapshot.vehicles, self._seen, strict=True)
        ]
        along = vehicles_m[:, :1] / scenario.road.length_m
        own = np.hstack([along, offsets.clip(-_OUT_OF_SIGHT, _OUT_OF_SIGHT), serves])
        return np.append(own, self._collision).astype(np.float32)

    def repair(self, snapshot: Snapshot, action: Mask) -> Repair:
        """Bits of cells out of coverage mean nothing. A vehicle gets the nearest free VAP that
        it asks for, else the RSUs that it asks for, else the nearest RSU. A VAP's own vehicle
        asks first."""
        rsus, reports = self._layout.rsus, snapshot.vehicles
        bits = action.reshape(len(reports), -1).tolist()
        association: dict[int, tuple[Cell, ...]] = {}
        taken: set[Cell] = set()
        asked = [
            [cell if bit else None for cell, bit in zip(seen, row, strict=True)]
            for seen, row in zip(self._seen, bits, strict=True)
        ]
        infeasible = self._collision = False
        for report, cells, seen in sorted(
            zip(reports, asked, self._seen, strict=True),
            key=lambda entry: entry[0].serving[0] not in entry[1][rsus:],
        ):
            cluster = [cell for cell in cells[:rsus] if cell is not None]
            vaps = [cell for cell in cells[rsus:] if cell is not None]
            infeasible |= bool(cluster) == bool(vaps)
            self._collision |= not taken.isdisjoint(vaps)
            members = [vap for vap in vaps if vap not in taken and vap in report.sinr_db][:1]
            taken.update(members)
            wanted = cluster or [cell for cell in seen[:1] if cell is not None]
            members = members or within_reach(wanted, report, self._ran.road)
            association[report.vehicle] = in_order(members, report) if members else report.serving
        return Repair(association, infeasible)


class Ddpg(Policy):
    from_paper = True

    def __init__(self, ran: FreewayRan, layout: Layout, actor: Callable[[Floats], Floats]) -> None:
        super().__init__(ran.road)
        self._observer, self._actor = Observer(ran, layout), actor

    @classmethod
    def of_model(cls, ran: FreewayRan, model: Model) -> Self:
        return cls(ran, Layout.of_model(model), lambda states: model.run(state=states))

    def decide(self, snapshot: Snapshot) -> Association:
        action = self._actor(self._observer.state(snapshot)[None]) > THRESHOLD
        return self._observer.repair(snapshot, action).association
