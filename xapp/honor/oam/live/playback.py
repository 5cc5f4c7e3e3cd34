"""A stretch of a trace as a feed, made whole before the page asks for it."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from aiohttp import web

from honor.cells import format_cell
from honor.controller import Controller, Rules
from honor.errors import InputError
from honor.oam.http import served
from honor.oam.live.baseline import ShadowBaseline, default_baseline
from honor.oam.live.feed import Cursor, Feed
from honor.oam.live.routes import live_routes
from honor.policies import NAMES, make_policy
from honor.policy import Policy
from honor.snapshot import Snapshot
from honor.traces import Trace
from honor.traces.rows import decode

MAX_SLOTS = 6000
MAX_REPORTS = 60_000


class Playback:
    def __init__(
        self,
        trace: Trace,
        start_s: float = 0.0,
        policy: str | None = None,
        model: Path | None = None,
        baseline: str | None = None,
    ) -> None:
        """A trace holds no values. `policy` computes them anew, and by default is the trace's."""
        road, logged = trace.road, trace.provenance.policy
        # A file must not choose code to import or a model to load, so only a bare name counts.
        policy = policy or (logged if logged in NAMES else None)
        if model and not policy:
            raise InputError("--model needs --policy: the trace names no built-in one")
        baseline = baseline or default_baseline(road)
        explainer = make_policy(policy, road, model) if policy else None
        rule = make_policy(baseline, road)
        origin, clip, following = _clip(trace, start_s)
        if not all(cells for snapshot in clip for cells in snapshot.reports.serving_cells):
            raise InputError(f"{trace.name} is a channel trace: it names no serving cell to show")
        for name, used in ((policy, explainer), (baseline, rule)):
            if used and (lacking := _lacking(used, clip)):
                raise InputError(f"{trace.name} never reports {lacking}, which {name} needs")
        self.next_start_s = None if following is None else (following - origin) * road.slot_s
        """Where the trace goes on, if the page does not hold the rest."""
        self.feed = Feed(road, None)
        shadow, rules = ShadowBaseline(baseline, rule), Rules(decide_only=True)
        controller = Controller(explainer, rules) if explainer else None
        for snapshot in clip:
            self.feed.handovers.observe(snapshot, explainer)
            if controller:
                controller.decide(snapshot)
            self.feed.add(snapshot, baseline=shadow.follow(snapshot, rules))
        names = trace.provenance.names
        shown = {vehicle for snapshot in clip for vehicle in snapshot.reports.vehicle.tolist()}
        self._about = {
            "cell_names": {format_cell(cell): name for cell, name in names.cells.items()},
            "vehicle_names": {v: names.vehicles[v] for v in shown & names.vehicles.keys()},
            "source": "trace",
            "trace": trace.name,
            "first_slot": origin,
            "next_start_s": self.next_start_s,
            "live": logged and {"policy": logged},
            "recomputed_by": policy and f"{policy}{f' with {model.name}' if model else ''}",
            "baseline": shadow.about,
        }

    async def answer(self, cursor: Cursor) -> str:
        return self.feed.answer(cursor, self._about)

    def served(self, host: str, port: int) -> AbstractAsyncContextManager[int]:
        """Gives the port that was taken."""
        app = web.Application()
        app.add_routes(live_routes(self.answer))
        return served(app, host, port)


def _clip(trace: Trace, start_s: float) -> tuple[int, list[Snapshot], int | None]:
    """The trace's first slot, as many Snapshots as a page holds, and the slot that follows."""
    origin, last, reports = None, 0, 0
    clip: list[Snapshot] = []
    for batch in filter(len, trace.batches()):
        slots = batch["slot"].to_numpy()
        origin, last = int(slots[0]) if origin is None else origin, int(slots[-1])
        early = int((slots - origin < start_s / trace.road.slot_s - 0.5).sum())
        for snapshot in (row.snapshot for row in decode(batch.slice(early))):
            if len(clip) >= MAX_SLOTS or reports >= MAX_REPORTS:
                return origin, clip, snapshot.slot
            clip.append(snapshot)
            reports += len(snapshot.vehicles)
    if origin is None:
        raise InputError(f"{trace.name} holds no slot")
    if not clip:
        length_s = (last - origin) * trace.road.slot_s
        raise InputError(f"--start {start_s:g}: {trace.name} ends at {length_s:.1f} s")
    return origin, clip, None


def _lacking(policy: Policy, clip: list[Snapshot]) -> str:
    reports = [report for snapshot in clip for report in snapshot.vehicles]
    needs = sorted(policy.needs) if reports else []
    return ", ".join(n for n in needs if all(getattr(report, n) is None for report in reports))
