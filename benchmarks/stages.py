"""Adds up the CPU time of an xApp's stages. Run as a program, it is `honor` with timers in it."""

import json
import os
import time
from collections import Counter

TOTALS_S = Counter()


def timed(stage, function):
    def wrapper(*arguments, **options):
        start = time.thread_time()
        result = function(*arguments, **options)
        TOTALS_S[stage] += time.thread_time() - start
        return result

    return wrapper


if __name__ == "__main__":
    from onnxruntime import InferenceSession

    from honor.controller import Controller
    from honor.e2.dialects.standard import Standard
    from honor.ric.osc.rmr.tcp import _Connection
    from honor.service.app import Xapp
    from honor.service.controls import Controls
    from honor.sources.kpm import source
    from honor.sources.rrc.source import RrcSource
    from honor.traces import recorder
    from honor_cli.main import main

    stages = {
        "reports": [(source.KpmSource, "poll")],
        "decision": [(Controller, "decide")],
        "network": [(InferenceSession, "run")],
        "controls": [(Controls, "commands")],
    }
    if os.environ.get("ALL_STAGES"):  # On a small road the timers themselves would show.
        stages["reports"] += [(RrcSource, "poll")]
        stages["of these, KPM octets to rows"] = [(Standard, "finish")]
        stages["controls"] += [(Controls, "send"), (Controls, "learn_ids")]
        stages["RMR frames"] = [(_Connection, "buffer_updated")]
        stages["metrics and page"] = [(Xapp, "_stepped")]
        stages["journal"] = [(recorder.Recorder, "_drain")]
        stages["Parquet"] = [(recorder, "seal")]
    for stage, places in stages.items():
        for owner, name in places:
            setattr(owner, name, timed(stage, getattr(owner, name)))
    try:
        main()
    finally:
        print(json.dumps(TOTALS_S))
