"""Adds up the CPU time of an xApp's stages. Run as a program, it is `honor` with timers in it."""

import json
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
    from honor.controller import Controller
    from honor.service.controls import Dispatcher
    from honor.service.steering import Steering
    from honor.sources.kpm.slot import SlotReports
    from honor_cli.main import main

    Steering._read = timed("reports", Steering._read)
    SlotReports.snapshot = timed("reports", SlotReports.snapshot)
    Controller.decide = timed("decision", Controller.decide)
    Dispatcher.commands = timed("controls", Dispatcher.commands)
    try:
        main()
    finally:
        print(json.dumps(TOTALS_S))
