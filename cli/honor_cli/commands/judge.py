"""`honor judge`."""

from dataclasses import asdict
from typing import Annotated

import typer

from honor_cli import options
from honor_cli.output import print_json
from honor_cli.verdicts import print_coverage, print_verdict


def command(
    traces: options.Traces,
    model: options.Model = None,
    care: Annotated[float, typer.Option(min=0.1, max=10, help="The policy's setting.")] = 1.0,
    max_latency_ms: options.MaxLatency = None,
    min_pdr: options.MinPdr = None,
    max_failures_per_h: options.MaxFailures = None,
    filter_k: options.FilterK = None,
    as_json: options.Json = False,
) -> None:
    """Estimate from traces how a model would do, and say whether to promote it."""
    from honor.policies.model_file import SHIPPED, load_model
    from honor_training.datasets.dataset import load
    from honor_training.evaluation.qos import QosLimits
    from honor_training.evaluation.verdict import judge

    loaded, dataset = load_model(model or SHIPPED["honor"]), load(traces, filter_k=filter_k)
    dataset.coverage.require_something_to_learn()
    limits = QosLimits(max_latency_ms, min_pdr, max_failures_per_h)
    verdict = judge(loaded, dataset, limits, care, refit=True)
    if as_json:
        print_json({"coverage": dataset.coverage.summary(), "verdict": asdict(verdict)})
        return
    print_coverage(dataset.coverage.summary())
    print_verdict(verdict)
