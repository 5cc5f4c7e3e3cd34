"""The verdict from logs, against what models from `honor train` really do in closed loop.

python benchmarks/verdicts.py highway|macro LOGS SEEDS

LOGS are `threshold`'s on `highway` at density 0.2, or the default `a3`'s on `macro-random`. With 0,
5 and 20% of their reports taken out, a model is trained on them from the shipped one. It is judged
at five values of `care`, which gives the models that `honor train --care` writes, and each of
those then runs on SEEDS reporting seeds.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from honor.policies.model_file import SHIPPED, load_model
from honor.traces import find_traces, write_trace
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.datasets.dataset import load
from honor_training.evaluation.qos import QosLimits
from honor_training.evaluation.verdict import Judge
from honor_training.recipes.honor.rsu.link import LinkModel
from honor_training.recipes.train import train

STEPS = 800
CARES = (0.1, 0.3, 0.6, 1, 2)
ROADS = {
    "highway": (Campaign(["threshold"], (), [0.2]), ("latency_ms", "pdr")),
    "macro": (
        Campaign(["a3"], (), scenario="macro-random", duration_s=15),
        ("failures", "throughput_mbps"),
    ),
}


def thinned(logs: Path, missing: float, folder: Path) -> Path:
    if not missing:
        return logs
    rng = np.random.default_rng(0)
    folder.mkdir()
    for trace in find_traces([logs]):
        run = (
            replace(one, reports=one.reports.take(rng.random(len(one.reports)) >= missing))
            for one in trace.snapshots()
        )
        write_trace(folder / trace.paths[0].name, trace.road, trace.provenance, run)
    return folder


def main(road: str, logs: Path, seeds: int, scratch: Path) -> None:
    campaign, figures = ROADS[road]
    print(f"| Missing % | Care | Handovers % | {' % | '.join(figures)} % | QoS | Verdict |")
    for missing in 0, 0.05, 0.2:
        given = thinned(logs, missing, scratch / f"logs-{missing}")
        path = scratch / f"{missing}.onnx"
        model = load_model(train([given], path, steps=STEPS, start_from=SHIPPED["honor"]).model)
        link = LinkModel.from_card(model.card.link_model) if model.card.link_model else None
        judge = Judge(load([given]), QosLimits(), link)
        policies = [*campaign.policies, *(f"honor[model={path};care={care}]" for care in CARES)]
        runs = replace(campaign, policies=policies, seeds=range(1000, 1000 + seeds))
        truths = evaluate(runs, scratch / "runs", InProcess()).summary(policies[0])[1:]
        for care, truth in zip(CARES, truths, strict=True):
            changes = (f"{100 * truth.change[n].mean:+.1f}" for n in ("handover_hz", *figures))
            verdict = judge.verdict(model, care)
            cells = f"{100 * missing:g}", f"{care:g}", *changes, truth.qos, verdict.advice
            print("|", " | ".join(map(str, cells)), "|", verdict.reason, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), Path(name))
