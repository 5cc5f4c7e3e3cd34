"""Kinds of plot that reports share. A policy looks the same in all of a page's figures."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from honor_training.estimates import Estimate

GREY = "#6b7685"
LINE: dict[str, Any] = {"color": GREY, "linewidth": 1}
# Okabe and Ito's colours, which stay apart under colour blindness. With eight markers, the pairs
# repeat only after 56 policies.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")
_MARKERS = "osD^vP<X"
_LINE_LETTERS = 46
_KEY_LETTERS = 6
_LINE_INCHES = 0.21

Setting: TypeAlias = float | str | None
Series: TypeAlias = Mapping[str, Mapping[Setting, Estimate]]
"""Per policy, an estimate at each value of the swept setting."""


class Looks:
    def __init__(self, policies: Iterable[str]) -> None:
        self.colour = dict(zip(policies, cycle(_COLOURS)))
        self.marker = dict(zip(self.colour, cycle(_MARKERS)))

    def style(self, policy: str) -> dict[str, Any]:
        return {"color": self.colour[policy], "marker": self.marker[policy]}

    def legend(
        self,
        figure: Figure,
        policies: Iterable[str],
        others: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """`others` are lines, by their style. The figure grows by the legend's height."""
        styles = {name: self.style(name) | {"linestyle": ""} for name in policies} | {
            name: dict(style) for name, style in (others or {}).items()
        }
        labels = [textwrap.wrap(name, _LINE_LETTERS - _KEY_LETTERS) for name in styles]
        widest = max((len(line) for lines in labels for line in lines), default=0)
        columns = max((_LINE_LETTERS + _KEY_LETTERS) // (widest + _KEY_LETTERS), 1)
        rows = math.ceil(sum(map(len, labels)) / columns)
        figure.set_figheight(figure.get_figheight() + _LINE_INCHES * max(rows - 2, 0))
        keys = [Line2D([], [], **style) for style in styles.values()]
        texts = ["\n".join(lines) for lines in labels]
        figure.legend(keys, texts, loc="outside upper center", ncols=columns, handlelength=1.4)


def round_ticks(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(nbins=6, steps=[1, 2, 5, 10]))


def sweep(axes: Axes, looks: Looks, series: Series) -> None:
    """Means with their intervals against a setting. Policies are nudged apart to stay legible."""
    settings = list(dict.fromkeys(x for points in series.values() for x in points))
    numbers = sorted(x for x in settings if isinstance(x, int | float))
    # Words, and numbers that would crowd each other, stand at even steps.
    to_scale = len(numbers) == len(settings) and min(np.diff(numbers), default=0) * 12 > (
        numbers[-1] - numbers[0]
    )
    ordered: Sequence[Setting] = numbers if len(numbers) == len(settings) else settings
    places = dict(zip(ordered, numbers if to_scale else range(len(ordered)), strict=True))
    step = min(np.diff(list(places.values())), default=1.0)
    for (policy, points), nudge in zip(series.items(), _nudges(len(series), 0.2), strict=True):
        shown = [x for x in ordered if x in points]
        axes.errorbar(
            [places[x] + nudge * step for x in shown],
            [points[x].mean for x in shown],
            [points[x].ci95 or 0 for x in shown],
            **looks.style(policy),
            linestyle="-" if ordered is numbers else "",
            markersize=5,
            linewidth=1.2,
            capsize=3,
        )
    labels = [_label(x) for x in ordered]
    crowded = sum(map(len, labels)) + 2 * len(labels) > _LINE_LETTERS
    axes.set_xticks(list(places.values()), labels, rotation=90 if crowded else 0)
    axes.set_xlim(min(places.values()) - step / 3, max(places.values()) + step / 3)
    round_ticks(axes.yaxis)


def side_by_side(axes: Axes, looks: Looks, points: Mapping[str, Estimate]) -> None:
    """One mean and its interval for each policy, in the legend's order."""
    for place, (policy, point) in enumerate(points.items()):
        style = looks.style(policy)
        axes.errorbar(place, point.mean, point.ci95 or 0, **style, markersize=7, capsize=5)
    axes.set(xticks=[], xlim=(-0.7, len(points) - 0.3), xlabel="Policy")
    round_ticks(axes.yaxis)


def boxes(
    axes: Axes, looks: Looks, samples: Mapping[str, Mapping[float | None, Mapping[float, int]]]
) -> None:
    """Box plots on a log scale, per policy and setting, from counts by value."""
    settings = sorted({x for counts in samples.values() for x in counts}, key=lambda x: x or 0)
    for (policy, counts), nudge in zip(samples.items(), _nudges(len(samples), 0.8), strict=True):
        colour = looks.colour[policy]
        axes.bxp(
            [box_statistics(by_value) for by_value in counts.values()],
            [settings.index(x) + nudge for x in counts],
            widths=0.64 / len(samples),
            showmeans=True,
            manage_ticks=False,
            boxprops={"color": colour},
            whiskerprops={"color": colour},
            capprops={"color": colour},
            medianprops={"color": colour, "linewidth": 2},
            meanprops={"marker": looks.marker[policy], "mfc": colour, "mec": colour, "ms": 5},
            flierprops={"marker": "x", "mec": colour, "ms": 4},
        )
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=20))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", labelleft=False)
    axes.set_xticks(range(len(settings)), [_label(x) for x in settings])


def box_statistics(counts: Mapping[float, int]) -> dict[str, object]:
    """Whiskers at the 5th and 95th percentiles; the 99th and 99.9th stand for the outliers."""
    values, weights = np.array(sorted(counts.items())).T
    shares = [0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999]
    quantiles = np.quantile(values, shares, weights=weights, method="inverted_cdf").tolist()
    box = dict(zip(("whislo", "q1", "med", "q3", "whishi"), quantiles, strict=False))
    return {**box, "fliers": quantiles[5:], "mean": np.average(values, weights=weights)}


def scatter(axes: Axes, looks: Looks, points: Mapping[str, tuple[Estimate, Estimate]]) -> None:
    for policy, (x, y) in points.items():
        style = looks.style(policy)
        axes.errorbar(x.mean, y.mean, y.ci95 or 0, x.ci95 or 0, elinewidth=0.8, **style)
    axes.set_xlim(left=0)
    round_ticks(axes.xaxis, axes.yaxis)


def undominated(
    points: Sequence[tuple[float, float]], less_is_better: bool = False
) -> list[tuple[float, float]]:
    """Of (cost, service), those that no other beats on both."""
    sign = -1 if less_is_better else 1
    kept, best = [], -math.inf
    for cost, service in sorted(points, key=lambda point: (point[0], -sign * point[1])):
        if sign * service > best:
            kept.append((cost, service))
            best = sign * service
    return kept


def _label(setting: Setting) -> str:
    return f"{setting:g}" if isinstance(setting, int | float) else (setting or "")[:24]


def _nudges(count: int, width: float) -> list[float]:
    return [(index - (count - 1) / 2) * width / count for index in range(count)]
