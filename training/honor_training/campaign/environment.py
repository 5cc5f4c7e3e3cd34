"""A scenario as a Gymnasium environment. Importing this registers `honor/Handover-v0`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from honor.association import Association
from honor.cells import NO_LIMIT, SLOT_S
from honor.controller import Controller, Rules
from honor.events import FAILURES
from honor.policies.huc.metrics import meter_for
from honor.policy import Policy
from honor.ran import Ran
from honor.snapshot import SINR_FLOOR_DB, Snapshot, Vehicle
from honor_sim import RunSpec, open_ran, recorded_runs, road_of
from honor_training.seeds import TRAINING_SEEDS

Observation: TypeAlias = dict[str, Any]
Action: TypeAlias = NDArray[np.int64]

STAY = 0
_SINR_CEILING_DB = 100.0
_LATENCY_CEILING_MS = 10_000.0
_LOSS_WEIGHT = 2.0
_LOSS_PER_MS = 0.002
_FAILURE_COST = 5.0
_ROWS_WITHOUT_LIMIT = 512


def default_reward(before: Snapshot, after: Snapshot) -> float:
    """Summed over vehicles: -1 a handover, -2 for a slot's packets lost, -0.004 a millisecond.

    Where links can fail, also -5 a failure, and -2 for a slot without any of the best cell's rate.
    """
    slots = (after.time_s(SLOT_S) - before.time_s(SLOT_S)) / SLOT_S
    served_by = {report.vehicle: report.serving for report in before.vehicles}
    cost = _FAILURE_COST * sum(event.kind in FAILURES for event in after.events)
    for report in after.vehicles:
        lost = 0.0
        if report.packets_sent and report.packets_delivered is not None:
            lost = max(1 - report.packets_delivered / report.packets_sent, 0)
        elif report.rate_share is not None:
            lost = (1 - report.rate_share) * slots
        cost += served_by.get(report.vehicle, report.serving) != report.serving
        cost += _LOSS_WEIGHT * (lost + _LOSS_PER_MS * (report.latency_ms or 0))
    return -cost


class _Wishes(Policy):
    wanted: Association

    def decide(self, snapshot: Snapshot) -> Association:
        return self.wanted


class HandoverEnv(gymnasium.Env[Observation, Action]):
    """One step is one slot, or less if an event report comes. A vehicle keeps its row.

    There are as many rows as the RSUs can serve, or `rows`. A vehicle that finds none is left to
    the RAN, and counted in `info["without_row"]`.

    An action gives each row 0 to stay, or an RSU's number from 1. It passes through the xApp's
    Controller, which drops the moves that would overfill an RSU. ns-3 is global to its process:
    run several environments with `AsyncVectorEnv`.
    """

    def __init__(
        self,
        scenario: str | Path = "highway",
        density: float = 0.2,
        seeds: Sequence[int] = TRAINING_SEEDS,
        mobility: Path | None = None,
        duration_s: float | None = None,
        reward: Callable[[Snapshot, Snapshot], float] = default_reward,
        render_mode: None = None,
        channels: Sequence[Path] = (),
        rows: int | None = None,
    ) -> None:
        if render_mode is not None:
            raise ValueError(f"render_mode must be None, not {render_mode!r}: nothing is drawn")
        mobility, traces = mobility and Path(mobility), tuple(map(Path, channels))
        self._spec = RunSpec(str(scenario), density, 0, mobility, duration_s, traces)
        self._seeds, self._reward = seeds, reward
        self.road = road_of(self._spec)
        self._column = {cell: index for index, cell in enumerate(self.road.cells)}
        cells = len(self.road.cells)
        if rows is None and self.road.capacity == NO_LIMIT:
            rows = 1 if recorded_runs(self._spec) else _ROWS_WITHOUT_LIMIT
        self._rows = rows = rows or cells * self.road.capacity
        self._ran: Ran | None = None
        self.action_space = spaces.MultiDiscrete([cells + 1] * rows)
        self.observation_space = spaces.Dict(
            serving=spaces.MultiDiscrete([cells + 1] * rows),
            sinr_db=spaces.Box(SINR_FLOOR_DB, _SINR_CEILING_DB, (rows, cells)),
            latency_ms=spaces.Box(0, _LATENCY_CEILING_MS, (rows,)),
            pdr=spaces.Box(0, 1, (rows,)),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Draws one of `seeds`, unless `options={"run_seed": N}` names the run."""
        super().reset(seed=seed)
        self.close()
        drawn = self._seeds[int(self.np_random.integers(len(self._seeds)))]
        run_seed = int((options or {}).get("run_seed", drawn))
        self._ran = open_ran(replace(self._spec, seed=run_seed))
        self._wishes = _Wishes(self.road)
        self._controller = Controller(self._wishes, Rules(guard=False))  # An agent must explore.
        # The agent must see the merged reports before it acts, and `decide` merges only then.
        self._viewer = Controller(_Wishes(self.road))
        self._without_link: set[Vehicle] = set()
        self._meter = meter_for(self.road)
        self._row_of: dict[Vehicle, int] = {}
        self._arrived = self._snapshot = Snapshot(0, self.road.cells, ())
        self._advance(self._ran, {})
        return self._observe(), {"run_seed": run_seed, "snapshot": self._snapshot}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._ran is None:
            raise gymnasium.error.ResetNeeded("call reset() first")
        if not self.action_space.contains(action):
            raise ValueError(f"{action!r} is not in {self.action_space}")
        before = self._snapshot
        self._wishes.wanted = {
            vehicle: (self.road.cells[action[row] - 1],)
            for vehicle, row in self._row_of.items()
            if action[row] != STAY
        }
        decision = self._controller.decide(self._arrived)
        self._advance(self._ran, decision.association)
        info: dict[str, Any] = {"snapshot": self._snapshot, "dropped": dict(decision.dropped)}
        info["without_row"] = len(set(self._snapshot.reports.vehicle.tolist()) - set(self._row_of))
        over = self._arrived.slot >= self._ran.slots
        duration_s = self._spec.duration_s
        cut = over and bool(duration_s and self._ran.slots + 1 > duration_s / self.road.slot_s)
        if over:
            info["metrics"] = self._meter.result()
            self.close()
        return self._observe(), self._reward(before, self._snapshot), over and not cut, cut, info

    def close(self) -> None:
        if self._ran is not None:
            self._ran.close()
            self._ran = None

    def _advance(self, ran: Ran, association: Association) -> None:
        if (snapshot := ran.step(association)) is None:
            return
        seen = self._viewer.observe(snapshot)
        self._arrived, self._snapshot = snapshot, seen.snapshot
        self._meter.add(snapshot)
        for event in seen.events:
            self._without_link.discard(event.vehicle)
            if event.kind in FAILURES:
                self._without_link.add(event.vehicle)
        present = [*seen.snapshot.reports.vehicle.tolist(), *sorted(self._without_link)]
        self._row_of = {v: self._row_of[v] for v in present if v in self._row_of}
        free = sorted(set(range(self._rows)) - set(self._row_of.values()))
        self._row_of.update(zip([v for v in present if v not in self._row_of], free, strict=False))

    def _observe(self) -> Observation:
        serving = np.zeros(self._rows, np.int64)
        sinr_db = np.full((self._rows, len(self._column)), SINR_FLOOR_DB, np.float32)
        latency_ms, pdr = np.zeros((2, self._rows), np.float32)
        for report in self._snapshot.vehicles:
            if (row := self._row_of.get(report.vehicle)) is None:
                continue
            serving[row] = self._column[report.serving[0]] + 1
            sinr_db[row, [self._column[c] for c in report.sinr_db]] = list(report.sinr_db.values())
            latency_ms[row] = report.latency_ms or 0
            pdr[row] = (report.packets_delivered or 0) / (report.packets_sent or 1)
        return {
            "serving": serving,
            "sinr_db": sinr_db.clip(SINR_FLOOR_DB, _SINR_CEILING_DB),
            "latency_ms": latency_ms.clip(0, _LATENCY_CEILING_MS),
            "pdr": pdr.clip(0, 1),
        }


gymnasium.register("honor/Handover-v0", f"{__name__}:HandoverEnv")
