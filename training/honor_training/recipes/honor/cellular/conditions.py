"""How a drive is measured and reported in replay: as it was logged, or as other networks would."""

from dataclasses import dataclass, replace

import numpy as np

from honor.policies.a3 import A3Settings
from honor_training.datasets.drives import RSRQ, SINR, Drives

NO_QUALITY = -1
QUICK_S = 0.12
"""The shortest period that the open stacks report at. A finer log is reported at this one."""
SLOW_S = 0.5
"""With slower reports and no events, the RAN's own rule must do the quick work."""
OTHER_REPORTS_SHARE = 0.4
OWN_CHANNEL_SHARE = 0.8
ABRUPT_SHARE = 0.45
_JAM_UES = 100
"""A road with more is never driven by one UE at a time: its load is what it has to teach."""
PERIODS_S = (0.04, QUICK_S, QUICK_S, 0.24, 0.48, 1.024, 1.024)
LEVEL_OFFSETS_DB = (-15, 10)


@dataclass(frozen=True, slots=True)
class Conditions:
    period_s: float
    filter_k: float
    quality_filter_k: float
    quality: int
    """`SINR`, `RSRQ` or `NO_QUALITY`."""
    events: bool
    missing_share: float
    alone: bool
    """Each UE has its cell to itself, and takes all that it can get."""
    neighbours: int = 4
    round_trip_s: float = 0.02
    noise_db: float = 0.0
    """Of a sample every 40 ms."""
    level_offset_db: float = 0.0
    sinr_offset_db: float = 0.0
    step_s: float = 0.0
    """The channel stands still for so long on average, and then jumps to where it should be."""
    speed: float = 1.0
    """Of the drive, as a multiple of the logged one. Below 0 it is driven backwards."""

    @property
    def backstop(self) -> A3Settings:
        slow = self.period_s > SLOW_S and not self.events
        return A3Settings() if slow else A3Settings(offset_db=5)


def as_logged(drives: Drives) -> Conditions:
    """An unfiltered log is reported as the scenario `recorded` reports it."""
    log = drives.logging
    raw = not any(log.filter_k)
    return Conditions(
        max(log.period_s, QUICK_S) if raw else log.period_s,
        filter_k=2 if raw else log.filter_k[0],
        quality_filter_k=2 if raw else log.filter_k[1],
        quality=SINR if log.has_sinr else RSRQ if log.has_rsrq else NO_QUALITY,
        events=log.events or raw,
        missing_share=0 if raw else log.missing_share,
        alone=drives.is_channel,
    )


def varied(drives: Drives, rng: np.random.Generator) -> Conditions:
    """For training, so that a model also knows other radios and reports than those logged."""

    def pick(*values: float) -> float:
        return values[rng.integers(len(values))]

    own, log = as_logged(drives), drives.logging
    if drives.is_channel:  # Such traces are short, and easily learned by heart.
        own = replace(own, speed=pick(-1, 1) * rng.uniform(0.8, 2.2))
        if rng.random() < OWN_CHANNEL_SHARE:
            return replace(own, level_offset_db=rng.uniform(-3, 3))
    own = replace(own, level_offset_db=rng.uniform(*LEVEL_OFFSETS_DB))
    if rng.random() < OTHER_REPORTS_SHARE:
        period_s = max(pick(*PERIODS_S), log.period_s)
        quality = pick(own.quality, own.quality, RSRQ if log.has_rsrq else NO_QUALITY, NO_QUALITY)
        like_oai = period_s > SLOW_S and rng.random() < 0.7
        own = replace(
            own,
            period_s=period_s,
            quality=NO_QUALITY if like_oai else int(quality),
            events=not like_oai and rng.random() < 0.85,
            missing_share=pick(own.missing_share, own.missing_share, 0.05, 0.2),
            neighbours=int(pick(2, 4, 8)),
            round_trip_s=pick(0.02, 0.02, 0.02, 0.04, 0.1),
        )
    if any(log.filter_k):  # Its noise and its filter cannot be taken out whole.
        return own
    radio = rng.random()
    if radio < ABRUPT_SHARE and len(drives.start) < _JAM_UES:
        stepped = replace(own, step_s=pick(0, 0.15, 0.3, 0.5), alone=True)
        return replace(stepped, sinr_offset_db=rng.uniform(-6, 0))
    filter_k = 4 if own.period_s > SLOW_S else pick(6, 6, 6, 4)
    noisy = replace(own, filter_k=filter_k, quality_filter_k=4, noise_db=pick(1, 2, 2, 2, 3))
    return replace(noisy, sinr_offset_db=rng.uniform(-1.5, 1))
