"""Which of `honor`'s departures from the paper turns its lost delivery into a gain.

python benchmarks/departures.py LOGS SEEDS

LOGS are `threshold`'s on `highway` at density 0.4. `honor` is trained on them as it is, without its
history of each link, with the paper's multipliers, and without both. What then still tells it from
`honor-paper` is mainly that it learns from replayed choices, and not from the logged ones alone.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from honor.policies.model_file import SHIPPED, Radio, load_model
from honor.policies.q_network import history
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.datasets.dataset import Dataset, load
from honor_training.evaluation.qos import QosLimits
from honor_training.recipes.checkpoint import Checkpoint
from honor_training.recipes.honor import recipe
from honor_training.recipes.honor.multipliers import DualAscent
from honor_training.recipes.job import Job

STEPS = 3200


def without_history(stack: ExitStack) -> None:
    advance = history.advance

    def afresh(state, *rest):
        state.fill(np.nan)
        advance(state, *rest)

    stack.enter_context(patch.object(history, "advance", afresh))


def with_the_papers_multipliers(stack: ExitStack) -> None:
    """Those that Eq. 11 and 12 came to for `honor-paper`, whatever this policy then delivers."""
    paper = load_model(SHIPPED["honor-paper"]).card.multipliers[1]
    given = {name: max(value, 1e-9) for name, value in paper.model_dump().items()}

    class Fixed(DualAscent):
        def __init__(self, radio: Radio, strata: list[list[str]]) -> None:
            prices = tuple(each.model_copy(update=given) for each in radio.prices)
            super().__init__(radio.model_copy(update={"prices": prices}), [])

    stack.enter_context(patch.object(recipe, "DualAscent", Fixed))


def show(name: str, policy: str, seeds: int, scratch: Path) -> None:
    campaign = Campaign(["threshold", policy], range(1000, 1000 + seeds), [0.4])
    found = evaluate(campaign, scratch / "runs", InProcess()).summary("threshold")[1]
    figures = found.change["handover_hz"], found.change["latency_ms"], found.difference["pdr"]
    cells = (f"{100 * each.mean:+.1f} ± {100 * (each.ci95 or 0):.1f}" for each in figures)
    print(f"| {name} |", " | ".join(cells), f"| {found.qos} |", flush=True)


def trained(data: Dataset, out: Path) -> str:
    checkpoint = Checkpoint(out.with_suffix(".resume"), "")
    quiet = lambda *_: None  # noqa: E731
    recipe.train(Job(data, out, STEPS, 0, QosLimits(), {}, None, checkpoint, {}, quiet, quiet))
    return f"honor[model={out};fallback=no]"


def main(logs: Path, seeds: int, scratch: Path) -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)
    data = load([logs])
    print("| Policy | Handovers % | Latency % | Delivery points | QoS |")
    for number, (name, changes) in enumerate(
        {
            "`honor`": (),
            "Without history": (without_history,),
            "With the paper's multipliers": (with_the_papers_multipliers,),
            "With both changes": (without_history, with_the_papers_multipliers),
        }.items()
    ):
        with ExitStack() as stack:
            for change in changes:
                change(stack)
            show(name, trained(data, scratch / f"{number}.onnx"), seeds, scratch)
    for policy in "honor-paper", "a3":
        show(f"`{policy}`", policy, seeds, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]), Path(folder))
