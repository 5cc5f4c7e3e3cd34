"""The yardstick: a plan made with every future report known.

A seed fixes the reports whatever the policy, so a first pass of the run under `honor` shows them.
Then each vehicle in turn gets its cheapest path by dynamic programming, at `honor`'s prices and
with the whole road's QoS counted. The plan is feasible and locally optimal; it is not a bound.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from honor.association import Association
from honor.cells import Road
from honor.policies.matching import Floats, Indices
from honor.policies.model_file import Model
from honor.policies.q_network.crowd import Crowd
from honor.policies.q_network.scoring import Pricing
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.snapshot import Snapshot, Vehicle
from honor_training.datasets.episodes import SCALARS, Episode
from honor_training.recipes.honor.rsu.link import LinkModel, served_inputs
from honor_training.recipes.honor.rsu.replay import Batch, drive

SWEEPS = 2
CHOICES = 4
"""The strongest cells that a vehicle may take in a slot, beside the one that it has."""


class ClairvoyantSettings(PolicySettings):
    care: float = Field(default=0.6, ge=0.01, le=10)


class Clairvoyant(Policy):
    def __init__(self, road: Road, future: Sequence[Snapshot], model: Model, care: float) -> None:
        super().__init__(road)
        reports = [(s.slot, report.vehicle) for s in future for report in s.vehicles]
        self._plan: dict[tuple[int, Vehicle], int] = {}
        if reports and model.card.link_model:
            link = LinkModel.from_card(model.card.link_model)
            load = np.array([len(reports) / len({slot for slot, _ in reports}) / len(road.cells)])
            rsus = next(radio for radio in model.card.radios if radio.name == "rsu")
            prices = Pricing(rsus, care).prices_at(load, np.array([road.capacity > 1]))[0]
            planner = _Planner(_episode(road, future, reports), link, prices)
            vehicle = np.array([vehicle for _, vehicle in reports])
            for chosen in np.tile(np.unique(vehicle), SWEEPS):
                planner.improve(np.flatnonzero(vehicle == chosen))
            self._plan = dict(zip(reports, planner.serving.tolist(), strict=True))

    def decide(self, snapshot: Snapshot) -> Association:
        following = ((snapshot.slot + 1, report.vehicle) for report in snapshot.vehicles)
        return {k[1]: (self.road.cells[self._plan[k]],) for k in following if k in self._plan}


def _episode(road: Road, future: Sequence[Snapshot], reports: list[tuple[int, Vehicle]]) -> Episode:
    column = {cell: index for index, cell in enumerate(road.cells)}
    row = {report: index for index, report in enumerate(reports)}
    return Episode(
        road,
        stratum="",
        unit="",
        step=np.unique([slot for slot, _ in reports], return_inverse=True)[1].astype(np.int32),
        previous=np.array([row.get((slot - 1, v), -1) for slot, v in reports], dtype=np.int32),
        serving=np.array([column[r.serving[0]] for s in future for r in s.vehicles], np.int16),
        sinr_db=np.array(
            [[r.sinr_db.get(c, np.nan) for c in column] for s in future for r in s.vehicles],
            np.float32,
        ),
        scalars=np.array(
            [[getattr(r, name) for name in SCALARS] for s in future for r in s.vehicles], np.float32
        ),
        reported=np.ones(len(reports), dtype=np.bool_),
        period_s=np.full(len(reports), road.slot_s),
    )


class _Planner:
    def __init__(self, episode: Episode, link: LinkModel, prices: Floats) -> None:
        batch = Batch.of([episode])
        self.serving = batch.logged.copy()
        self._gains = np.concatenate([slot.gains for slot in drive(batch, None)])
        self._step, self._previous = episode.step.astype(np.intp), batch.previous
        self._offsets, self._capacity = batch.offsets, episode.road.capacity
        self._link, self._prices = link, prices
        self._traffic = episode.traffic

    def improve(self, own: Indices) -> None:
        """Replan the vehicle whose rows are `own`. Taking a full cell swaps it with a holder."""
        first, last = self._step[own[0]], self._step[own[-1]]
        if len(own) != last - first + 1:
            return
        # The slot after it has left is included, unchanged: the others must get back to the plan.
        last = min(last + 1, self._step[-1])
        rows = slice(self._offsets[first], self._offsets[last + 1])
        step, previous = self._step[rows] - first, self._previous[rows] - rows.start
        options = self._options(own - rows.start, rows, step)
        starts = self._offsets[first : last + 1] - rows.start
        cost = np.add.reduceat(self._costs(options, rows, step), starts, axis=1).T
        # The network seats newcomers by itself, so the plan stands wherever one arrives.
        cost[step[self._previous[rows] < 0], 1:] = np.inf
        moved = (options[:, None, previous.clip(min=0)] != options[None]) & (previous >= 0)
        handovers = np.add.reduceat(moved, starts, axis=2, dtype=np.intp).transpose(2, 0, 1)

        total, came_from = cost[0], []
        for moves, staying in zip(handovers[1:], cost[1:], strict=True):
            paths = total[:, None] + moves
            came_from.append(paths.argmin(axis=0))
            total = paths.min(axis=0) + staying
        path = [int(total.argmin())]
        for choice in reversed(came_from):
            path.append(choice[path[-1]])
        self.serving[rows] = options[np.array(path[::-1])[step], np.arange(len(step))]

    def _options(self, own: Indices, rows: slice, step: Indices) -> Indices:
        """Options by rows: the present plan, then the vehicle on each of its strongest cells."""
        serving, gains = self.serving[rows], self._gains[rows]
        # A mean that looks back lags by about a second, so read it that much later.
        later = own[np.minimum(np.arange(len(own)) + 8, len(own) - 1)]
        strongest = np.argsort(-gains[later, 0], axis=1)[:, :CHOICES].T
        options = np.tile(serving, (len(strongest) + 1, 1))
        holder = np.zeros((step[-1] + 1, gains.shape[2]), dtype=np.intp)
        load = np.zeros_like(holder)
        holder[step, serving] = np.arange(len(step))
        np.add.at(load, (step, serving), 1)
        for option, cell in zip(options[1:], strongest, strict=True):
            full = (load[step[own], cell] >= self._capacity) & (cell != serving[own])
            option[holder[step[own], cell][full]] = serving[own][full]
            option[own] = cell
        return options

    def _costs(self, options: Indices, rows: slice, step: Indices) -> Floats:
        """Each slot is a road of its own to the link model."""
        gains, capacity = self._gains[rows], np.full_like(step, self._capacity)
        crowds = (Crowd.of(step, option, capacity, gains.shape[2]) for option in options)
        qos = np.stack([self._link(served_inputs(c, gains, False, self._traffic)) for c in crowds])
        costs: Floats = qos @ self._prices[1:3]
        return costs
