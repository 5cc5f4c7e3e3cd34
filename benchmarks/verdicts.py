"""The verdict from logs, against what twenty models really do in closed loop.

python benchmarks/verdicts.py LOGS [SEEDS]

LOGS are `threshold`'s at density 0.2. The models are the shipped one at several settings, with
noise on its weights, untrained, and one that never hands over. Each is judged on all the logs and
on their first 20 runs, then run on SEEDS reporting seeds.
"""

import sys
import tempfile
from pathlib import Path

import torch

from honor.policies.model_file import SHIPPED, load_model
from honor.policies.q_network.features import CANDIDATES, FEATURES
from honor.policies.q_network.policy import HonorSettings
from honor.policies.spec import parse
from honor.traces import find_traces
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.datasets.dataset import load
from honor_training.evaluation.qos import QosLimits
from honor_training.evaluation.verdict import Judge
from honor_training.recipes.export import export, load_weights
from honor_training.recipes.honor.network import PairNetwork
from honor_training.recipes.honor.rsu import steering

THIN_RUNS = 20


def models(folder: Path) -> dict[str, str]:
    shipped = load_model(SHIPPED["honor"])

    def variant(name: str, kept: float, noise: float, settings: str = "") -> tuple[str, str]:
        network, path = PairNetwork(), folder / f"{name}.onnx"
        load_weights(network, shipped)
        for weights in network.parameters():
            weights.data = kept * weights.data + noise * weights.std() * torch.randn_like(weights)
        example = {"features": torch.zeros(2, CANDIDATES, len(FEATURES))}
        export(network, example, shipped.card, path, free_axes=2)
        return name, f"honor[model={path};{settings}]"

    torch.manual_seed(0)
    cares = (0.1, 0.25, 0.5, 0.7, 1, 1.4, 2, 4, 10)
    return {f"care {care}": f"honor[care={care}]" for care in cares} | dict(
        [
            *(variant(f"noise {n}", 1, n) for n in (0.05, 0.1, 0.2, 0.3, 0.5, 0.8)),
            variant("noise 0.2, care 2", 1, 0.2, "care=2"),
            variant("untrained", 0, 1),
            variant("untrained, no fallback", 0, 1, "fallback=no"),
            variant("never hands over, with fallback", 0, 0),
            variant("never hands over", 0, 0, "fallback=no"),
        ]
    )


def main(logs: Path, seeds: int) -> None:
    torch.set_num_threads(1)
    first = [trace.paths[0] for trace in find_traces([logs])[:THIN_RUNS]]
    judges = [Judge(load(paths), QosLimits()) for paths in ([logs], first)]
    with tempfile.TemporaryDirectory() as folder:
        specs = models(Path(folder))
        campaign = Campaign(["threshold", *specs.values()], range(1000, 1000 + seeds), [0.2])
        truths = evaluate(campaign, executor=InProcess()).summary()[1:]
        print(
            "| Model | Handovers % | Latency % | Delivery points | QoS | Verdict | On thin logs |"
        )
        for (name, spec), truth in zip(specs.items(), truths, strict=True):
            settings = parse(spec).validated(HonorSettings)
            model = load_model(settings.model or SHIPPED["honor"])
            policy = steering.of_model(model, settings.care, settings.fallback)
            changes = (
                truth.change["handover_hz"],
                truth.change["latency_ms"],
                truth.difference["pdr"],
            )
            cells = [
                name,
                *(f"{change.mean * 100:+.1f}" for change in changes),
                str(truth.qos),
                *(judge.verdict(policy).advice for judge in judges),
            ]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100)
