"""The two simulators side by side, and whether they agree."""

from dataclasses import dataclass

from honor_training.calibration.measure import Measurements
from honor_training.campaign.tables import ABSENT, Table, estimate_text
from honor_training.estimates import Estimate, estimate

MAX_HANDOVER_ERROR = 0.2  # of `mmwave`'s rate
MAX_PDR_ERROR = 0.015

FIGURES = {
    "serving_snr_db": ("Serving SNR dB", ".1f", 1),
    "retx_share": ("Retransmissions %", ".1f", 100),
    "latency_ms": ("Latency ms", ".2f", 1),
    "pdr": ("Delivery %", ".1f", 100),
    "handover_hz": ("Handovers Hz", ".3f", 1),
    "ping_pong_hz": ("Ping-pongs Hz", ".3f", 1),
}
"""Title, format and scale."""


@dataclass(frozen=True, slots=True)
class Figure:
    """One figure of one policy, over the seeds on which both simulators have it."""

    policy: str
    name: str
    mmwave: Estimate
    highway: Estimate
    error: Estimate
    """`highway` less `mmwave`, seed by seed."""
    allowed: float | None

    @property
    def agrees(self) -> bool | None:
        return None if self.allowed is None else abs(self.error.mean) <= self.allowed


@dataclass(frozen=True, slots=True)
class Calibration:
    mmwave: Measurements
    highway: Measurements

    def pairs(self, policy: str, name: str) -> list[tuple[float, float]]:
        """Per seed, the figure on `mmwave` and on `highway`."""
        fast = self.highway.policies[policy].runs
        both = ((run[name], fast[s][name]) for s, run in self.mmwave.policies[policy].runs.items())
        return [(a, b) for a, b in both if a is not None and b is not None]

    def figures(self) -> list[Figure]:
        figures = []
        for policy in self.mmwave.policies:
            for name in FIGURES:
                if pairs := self.pairs(policy, name):
                    full, fast = map(estimate, zip(*pairs, strict=True))
                    allowed = {"handover_hz": MAX_HANDOVER_ERROR * full.mean, "pdr": MAX_PDR_ERROR}
                    error = estimate([b - a for a, b in pairs])
                    figures.append(Figure(policy, name, full, fast, error, allowed.get(name)))
        return figures

    @property
    def agrees(self) -> bool:
        return all(figure.agrees is not False for figure in self.figures())

    def notes(self) -> list[str]:
        return [
            f"{policy} ran with another model on mmwave than on highway"
            for policy, digest in self.mmwave.model_digests.items()
            if self.highway.model_digests.get(policy) != digest
        ]

    def verdict(self) -> str:
        return (
            f"highway {'predicts' if self.agrees else 'does not predict'} every policy's handover "
            f"rate within {MAX_HANDOVER_ERROR:.0%} and delivery within "
            f"{MAX_PDR_ERROR * 100:g} points."
        )

    def caption(self) -> str:
        seeds = len(next(iter(self.mmwave.policies.values())).runs)
        return f"Means over {seeds} seeds, with 95% intervals" if seeds > 1 else "One seed"

    def table(self) -> Table:
        rows = []
        for figure in self.figures():
            title, form, scale = FIGURES[figure.name]
            rows.append(
                [
                    figure.policy,
                    title,
                    estimate_text(figure.mmwave, form, scale),
                    estimate_text(figure.highway, form, scale),
                    estimate_text(figure.error, f"+{form}", scale),
                    {True: "yes", False: "no", None: ABSENT}[figure.agrees],
                ]
            )
        return Table(["Policy", "Figure", "mmwave", "highway", "Difference", "In bounds"], rows)
