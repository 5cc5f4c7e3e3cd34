"""The figures that are drawn from summaries, each with its axis and what its caption says."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from honor_training.campaign.summary import Summary
from honor_training.campaign.tables import LINKS, PACKETS, UTILITY
from honor_training.estimates import Estimate
from honor_training.report import plots
from honor_training.report.page import Page

DENSITY = "Arrivals per second in each direction"


class Plot(NamedTuple):
    figure: str
    name: str
    axis: str
    meaning: str
    scale: float = 1
    of: str = "mean"
    """The mapping of a `Summary` that it shows."""

    def estimate(self, summary: Summary) -> Estimate | None:
        estimates: Mapping[str, Estimate] = getattr(summary, self.of)
        value = estimates.get(self.figure)
        return value and Estimate(value.mean * self.scale, value.ci95 and value.ci95 * self.scale)

    def against(self, unit: str = "%") -> "Plot":
        """Its change against the baseline in percent, or its difference in another unit."""
        of, scale = ("change", 100) if unit == "%" else ("difference", self.scale)
        return self._replace(axis=f"{of.capitalize()} in {self.name} ({unit})", scale=scale, of=of)


HANDOVERS = Plot(
    "handover_hz",
    "handovers",
    "Handovers per vehicle (Hz)",
    "The handovers that a vehicle tries in a second",
)
PING_PONGS = Plot(
    "ping_pong_hz",
    "ping-pongs",
    "Ping-pongs per vehicle (Hz)",
    "The handovers that take a vehicle back to the cell that it last left",
)
LATENCY = Plot("latency_ms", "latency", "Mean latency (ms)", "The mean delay of delivered packets")
DELIVERY = Plot("pdr", "delivery", "Packets delivered (%)", "The share of packets that arrive", 100)
FAILURES = Plot(
    "failures", "failures", "Failures (per run)", "Failed handovers and radio link failures"
)
OUTAGE = Plot(
    "outage_s",
    "time without service",
    "No service (vehicle-seconds per run)",
    "The time that vehicles spend in handovers and in coming back from failures",
)
THROUGHPUT = Plot(
    "throughput_mbps", "throughput", "Mean throughput (Mb/s)", "A vehicle's downlink throughput"
)
LOW_THROUGHPUT = Plot(
    "throughput_p5_mbps",
    "5th-percentile throughput",
    "5th-percentile throughput (Mb/s)",
    "The throughput that vehicles stay under for 5% of their time",
)
PAT = Plot("pat", "PAT", "PAT (utility, no unit)", "A vehicle's utility, summed over an episode")
PAR = Plot("par", "PAR", "PAR (b/s/Hz)", "A vehicle's mean rate")
MIGRATIONS = Plot(
    "handovers_per_vehicle",
    "handovers",
    "Handovers (per vehicle and episode)",
    "The members of a vehicle's cluster that are added, released or replaced",
)
RATE_MISSES = Plot(
    "rate_misses",
    "slots below the minimum rate",
    "Slots below the minimum rate (%)",
    "The share of slots in which a vehicle gets less than the minimum rate",
    100,
)
MEANS = {
    PACKETS: (HANDOVERS, PING_PONGS, LATENCY, DELIVERY),
    LINKS: (HANDOVERS, PING_PONGS, FAILURES, OUTAGE, THROUGHPUT, LOW_THROUGHPUT),
    UTILITY: (MIGRATIONS, PAT, PAR, RATE_MISSES),
}
CHANGES = {
    PACKETS: (HANDOVERS.against(), LATENCY.against(), DELIVERY.against("points")),
    LINKS: (
        HANDOVERS._replace(figure="handovers", meaning="The handovers tried in a run").against(),
        FAILURES.against("per run"),
        THROUGHPUT.against(),
    ),
    UTILITY: (MIGRATIONS.against(), PAT.against("no unit")),
}
SERVICE = {PACKETS: DELIVERY, LINKS: FAILURES}
"""What the handovers buy."""


def by_density(summaries: Sequence[Summary]) -> dict[plots.Setting, list[Summary]]:
    groups: dict[plots.Setting, list[Summary]] = defaultdict(list)
    for summary in summaries:
        groups[summary.density].append(summary)
    return groups


@dataclass(frozen=True)
class Drawing:
    """Draws the policies' summaries at each value of one setting."""

    page: Page
    looks: plots.Looks
    points: Mapping[plots.Setting, Sequence[Summary]]
    setting: str
    unit: str = "seed"
    prefix: str = ""
    """Of the figures' file names."""
    paired_bars: bool = False
    """Whether a mean's bar is that of its difference from the baseline."""

    def draw(self, plot: Plot, lead_in: str = "") -> None:
        series: dict[str, dict[plots.Setting, Estimate]] = defaultdict(dict)
        baseline, seeds = None, 1
        for value, summaries in self.points.items():
            for summary in summaries:
                if estimate := plot.estimate(summary):
                    if self.paired_bars and plot.of == "mean":
                        bar = plot._replace(of="difference").estimate(summary)
                        estimate = Estimate(estimate.mean, bar.ci95 if bar else None)
                    series[summary.policy][value] = estimate
                    baseline, seeds = baseline or summary.baseline, max(seeds, summary.seeds)
        if not series:
            return
        paired = plot.of != "mean"
        caption = f"{lead_in}{plot.meaning}{f', against {baseline}' if paired else ''}. "
        name = f"{self.prefix} {plot.name} {plot.of if paired else ''}"
        with self.page.figure(caption + self._bars(seeds), name) as figure:
            axes = figure.add_subplot(ylabel=plot.axis)
            if len(self.points) > 1:
                axes.set_xlabel(self.setting)
                plots.sweep(axes, self.looks, series)
            else:
                plots.side_by_side(
                    axes, self.looks, {p: e for p, s in series.items() for e in s.values()}
                )
            if paired:
                axes.axhline(0, color=plots.GREY, linewidth=1)
            elif plot in (HANDOVERS, PING_PONGS, FAILURES, OUTAGE, MIGRATIONS, RATE_MISSES):
                axes.set_ylim(bottom=0)
            self.looks.legend(figure, series, {f"{baseline} (zero)": plots.LINE} if paired else {})

    def front(
        self,
        summaries: Sequence[Summary],
        service: Plot,
        where: str = "",
        a3_front: Sequence[Summary] = (),
    ) -> None:
        """The line joins the unbeaten among `a3_front`, or without it among the policies."""
        if not (points := _front_points(summaries, service)):
            return
        fewer = service in (FAILURES, LATENCY)
        caption = (
            f"Each policy's handovers against its {service.name}{where and ' '}{where}. "
            f"{'Down' if fewer else 'Up'} and left is better. "
            f"{self._bars(max(s.seeds for s in summaries))}"
        )
        rivals = _front_points(a3_front, service) or points
        means = [(x.mean, y.mean) for x, y in rivals.values()]
        name, line = "unbeaten on both", plots.LINE
        if a3_front:
            name, line = "A3's front", line | {"marker": "."}
        with self.page.figure(caption, f"{self.prefix} front {service.name} {where}") as figure:
            axes = figure.add_subplot(xlabel=HANDOVERS.axis, ylabel=service.axis)
            axes.plot(*zip(*plots.undominated(means, fewer), strict=True), **line, zorder=1)
            plots.scatter(axes, self.looks, points)
            self.looks.legend(figure, points, {name: line})

    def _bars(self, seeds: int) -> str:
        if seeds == 1:
            return f"Each point is one {self.unit}."
        bars = "the paired difference's" if self.paired_bars else "their"
        return f"Points are means over {seeds} {self.unit}s, and bars {bars} 95% intervals."


def _front_points(
    summaries: Sequence[Summary], service: Plot
) -> dict[str, tuple[Estimate, Estimate]]:
    return {s.policy: (s.mean["handover_hz"], y) for s in summaries if (y := service.estimate(s))}
