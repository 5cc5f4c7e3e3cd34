"""A stretch of a trace as a feed, made whole before the page asks for it."""

from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from aiohttp import web

from honor.cells import format_cell
from honor.controller import Rules
from honor.errors import InputError
from honor.oam.http import served
from honor.oam.live.baseline import ShadowBaseline, default_baseline
from honor.oam.live.feed import Cursor, Feed
from honor.oam.live.handovers import Handovers
from honor.oam.live.routes import live_routes
from honor.policies import make_policy
from honor.policy import Policy
from honor.traces import Row, Trace
from honor.traces.rows import decode

MAX_SLOTS = 6000
MAX_REPORTS = 60_000


class Playback:
    """It shows the decisions that the trace holds, and runs nothing that the trace names."""

    def __init__(self, trace: Trace, start_s: float = 0.0, baseline: str | None = None) -> None:
        road, logged, names = trace.road, trace.provenance.policy, trace.provenance.names
        baseline = baseline or default_baseline(road)
        rule = make_policy(baseline, road)
        origin, clip, following = _clip(trace, start_s)
        if not all(cells for row in clip for cells in row.snapshot.reports.serving_cells):
            raise InputError(f"{trace.name} is a channel trace: it names no serving cell to show")
        if lacking := _lacking(rule, clip):
            raise InputError(f"{trace.name} never reports {lacking}, which {baseline} needs")
        self.next_start_s = None if following is None else (following - origin) * road.slot_s
        """Where the trace goes on, if the page does not hold the rest."""
        self._feed, self._handovers = Feed(road, None), Handovers(None)
        shadow = ShadowBaseline(baseline, rule)
        for row in clip:
            # The shadow's Controller knows who is where. What was decided comes from the trace.
            recorded = replace(
                shadow.follow(row.snapshot, Rules()),
                controls=row.controls,
                newly_withheld=row.withheld,
                outcomes=row.outcomes,
            )
            self._handovers.add(recorded)
            self._feed.add(row.snapshot, recorded, baseline=shadow.picture())
        shown = {vehicle for row in clip for vehicle in row.snapshot.reports.vehicle.tolist()}
        self._about = {
            "cell_names": {format_cell(cell): name for cell, name in names.cells.items()},
            "vehicle_names": {v: names.vehicles[v] for v in shown & names.vehicles.keys()},
            "source": "trace",
            "trace": trace.name,
            "first_slot": origin,
            "next_start_s": self.next_start_s,
            "live": logged and {"policy": logged},
            "has_decisions": any(row.controls or row.withheld for row in clip),
            "baseline": shadow.about,
        }

    async def answer(self, cursor: Cursor) -> str:
        return self._feed.answer(cursor, self._about, self._handovers.listing)

    def served(self, host: str, port: int) -> AbstractAsyncContextManager[int]:
        """Gives the port that was taken."""
        app = web.Application()
        app.add_routes(live_routes(self.answer))
        return served(app, host, port)


def _clip(trace: Trace, start_s: float) -> tuple[int, list[Row], int | None]:
    """The trace's first slot, as many whole slots as a page holds, and the slot that follows."""
    origin, last, reports = None, 0, 0
    clip: list[Row] = []
    for batch in filter(len, trace.batches()):
        slots = batch["slot"].to_numpy()
        origin, last = int(slots[0]) if origin is None else origin, int(slots[-1])
        early = int((slots - origin < start_s / trace.road.slot_s - 0.5).sum())
        for row in decode(batch.slice(early)):
            full = len(clip) >= MAX_SLOTS or reports >= MAX_REPORTS
            if full and row.snapshot.slot != clip[-1].snapshot.slot:
                return origin, clip, row.snapshot.slot
            clip.append(row)
            reports += len(row.snapshot.reports)
    if origin is None:
        raise InputError(f"{trace.name} holds no slot")
    if not clip:
        length_s = (last - origin) * trace.road.slot_s
        raise InputError(f"--start {start_s:g}: {trace.name} ends at {length_s:.1f} s")
    return origin, clip, None


def _lacking(policy: Policy, clip: list[Row]) -> str:
    reports = [report for row in clip for report in row.snapshot.vehicles]
    needs = sorted(policy.needs) if reports else []
    return ", ".join(n for n in needs if all(getattr(report, n) is None for report in reports))
