"""The sentences that say how a report's figures came about."""

from collections.abc import Sequence
from pathlib import Path

from honor.policies.spec import parse
from honor_training.campaign.runner import Results
from honor_training.campaign.summary import Summary
from honor_training.campaign.tables import LINKS, PACKETS, columns_of
from honor_training.evaluation.qos_rule import DELIVERY, LATENCY, THROUGHPUT

_BY_INTERVALS = (
    "Each run has a margin to each limit. QoS holds if the 95% intervals of both mean margins are "
    "above zero, fails if one is below, and is otherwise not shown. With few runs, a margin's "
    "interval can be wider than that of the change in percent."
)


def runs_in_words(results: Results) -> str:
    campaign, seeds = results.campaign, sorted({run.seed for run in results.runs})
    if campaign.unit() == "drive":
        text = f"Each policy ran once on each of {len(seeds)} recorded drives."
    elif len(seeds) == 1:
        text = f"Each policy ran on seed {seeds[0]}."
    else:
        text = f"Each policy ran on the same {len(seeds)} seeds, from {seeds[0]} to {seeds[-1]}."
    if densities := sorted({run.density for run in results.runs if run.density is not None}):
        listed = ", ".join(f"{density:g}" for density in densities)
        text += f" The density, or arrivals per second in each direction, is {listed}."
    if campaign.mobility:
        text += f" Traffic comes from {Path(campaign.mobility).name}."
    if campaign.duration_s:
        text += f" Runs are cut after {campaign.duration_s:g} s."
    if "a3" in results.scenario and any(parse(run.policy).name == "a3" for run in results.runs):
        text += " a3 runs in the RAN itself, and the other policies steer through the RIC."
    return text


def qos_rule_in_words(summaries: Sequence[Summary]) -> str:
    if not any(summary.qos for summary in summaries):
        return ""
    limits = {
        PACKETS: f"delivery at most {DELIVERY.absolute * 100:g} points lower than the baseline's, "
        f"and latency at most {LATENCY.relative:.0%} higher",
        LINKS: "no more failures than the baseline, and throughput at most "
        f"{THROUGHPUT.relative:.0%} lower",
    }
    return f"Quality of service (QoS) means {limits[columns_of(summaries)]}. {_BY_INTERVALS}"
