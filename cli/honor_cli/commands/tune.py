"""`honor tune`."""

from honor_cli import options
from honor_cli.output import print_json, print_table, progress


def command(
    traces: options.Traces,
    max_latency_ms: options.MaxLatency = None,
    min_pdr: options.MinPdr = None,
    as_json: options.Json = False,
) -> None:
    """Find the settings of `tuned` that make the fewest handovers on these traces within QoS."""
    from honor_training.evaluation.qos import QosLimits
    from honor_training.evaluation.tuning import tune

    with progress("tuning") as update:
        trials = tune(traces, QosLimits(max_latency_ms, min_pdr), update)
    rows = [
        {
            "policy": trial.policy,
            "handover_change": trial.handover_share - 1,
            "latency_change": trial.latency_change,
            "pdr_change": trial.pdr_change,
            "qos_holds": trial.residual <= 1,
        }
        for trial in trials
    ]
    if as_json:
        print_json({"policy": trials[0].policy, "finalists": rows})
        return
    print_table(
        ("against threshold, best first", "handovers", "latency", "delivery", "QoS"),
        (
            (
                trial.policy,
                f"{trial.handover_share - 1:+.1%}",
                f"{trial.latency_change:+.1%}",
                f"{trial.pdr_change * 100:+.2f} points",
                "holds" if trial.residual <= 1 else "fails",
            )
            for trial in trials
        ),
    )
