"""What a comparison found, in words."""

from collections.abc import Sequence

from honor_training.campaign.summary import Summary
from honor_training.campaign.tables import UTILITY, columns_of, estimate_text
from honor_training.estimates import Estimate
from honor_training.evaluation.qos_rule import Qos

_SERVICE = {
    "pdr": "delivery",
    "latency_ms": "latency",
    "failures": "failures",
    "throughput_mbps": "throughput",
    "rate_share": "the rate",
}


def findings(summaries: Sequence[Summary]) -> list[str]:
    """One sentence for each policy that has a baseline, or else for each policy by itself."""
    compared = [summary for summary in summaries if summary.baseline]
    sentences = [f"{_where(s)}, {s.policy} {compared_in_words(s)}." for s in compared]
    return sentences or [f"{_where(s)}, {s.policy} {_alone(s)}." for s in summaries]


def compared_in_words(summary: Summary) -> str:
    """For example: made 80 ± 2% fewer handovers than threshold, and QoS holds."""
    columns = columns_of([summary])
    change = columns.changes[0].estimate(summary)
    text = f"made {handovers_in_words(change, summary.baseline or '')}"
    if columns is UTILITY:
        gain = summary.difference["pat"]
        return f"{text}, and its utility (PAT) differs by {estimate_text(gain, '+.2f')}"
    return f"{text}{fallback_in_words(summary)}, and {qos_in_words(summary)}"


def handovers_in_words(change: Estimate | None, baseline: str) -> str:
    if change is None:
        return f"handovers that cannot be compared, since {baseline} made none"
    size = f"{abs(change.mean) * 100:.0f}"
    size += "%" if change.ci95 is None else f" ± {change.ci95 * 100:.0f}%"
    if change.mean == 0 or abs(change.mean) <= (change.ci95 or 0):
        return f"neither clearly more nor fewer handovers than {baseline} ({_percent(change)})"
    return f"{size} {'fewer' if change.mean < 0 else 'more'} handovers than {baseline}"


def fallback_in_words(summary: Summary) -> str:
    share = summary.mean.get("fallback_share")
    if share is None or not share.mean:
        return ""
    amount = f"{share.mean:.0%}" if share.mean >= 0.01 else "under 1%"
    return f", {amount} of them decided by an A3 rule in its place"


def qos_in_words(summary: Summary) -> str:
    """With the figures that it rests on."""

    def named(answer: Qos) -> str:
        names = (name for name, given in summary.qos_by_figure.items() if given is answer)
        return " and ".join(_service(summary, name) for name in names)

    holding, open_ = named(Qos.HOLDS), named(Qos.NOT_SHOWN)
    if summary.qos is None:
        return "there is no figure to judge QoS by"
    if summary.qos is Qos.FAILS:
        return f"QoS fails on {named(Qos.FAILS)}"
    if summary.qos is Qos.HOLDS:
        return f"QoS holds for {holding}"
    if summary.seeds == 1:
        return f"one run cannot show whether QoS holds for {open_}"
    if holding:
        return f"QoS holds for {holding} but is not shown for {open_}"
    return f"QoS is not shown for {open_}"


def _percent(change: Estimate, form: str = ".0f") -> str:
    return f"{estimate_text(change, '+' + form, 100)}%"


def _service(summary: Summary, name: str) -> str:
    if name == "pdr" and name in summary.difference:
        amount = f"{estimate_text(summary.difference[name], '+.2f', 100)} points"
    elif name == "failures" and name in summary.difference:
        amount = f"{estimate_text(summary.difference[name], '+.1f')} in a run"
    else:
        amount = _percent(summary.change[name], ".1f") if name in summary.change else "no figure"
    return f"{_SERVICE[name]} ({amount})"


def _where(summary: Summary) -> str:
    density = "" if summary.density is None else f" at density {summary.density:g}"
    return f"On {summary.scenario}{density}"


def _alone(summary: Summary) -> str:
    mean = {name: value.mean for name, value in summary.mean.items()}
    text = f"made {mean['handover_hz']:.3f} handovers per vehicle and second"
    if "pdr" in mean:
        return f"{text}, and delivered {mean['pdr']:.1%} of the packets"
    if "failures" in mean:
        return f"{text}, with {mean['failures']:.1f} failures in a run"
    return f"{text}, at a rate of {mean['par']:.2f} b/s/Hz" if "par" in mean else text
