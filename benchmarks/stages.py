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
    from honor.service.controls import Controls
    from honor.sources.kpm.source import KpmSource
    from honor_cli.main import main

    KpmSource.poll = timed("reports", KpmSource.poll)
    Controller.decide = timed("decision", Controller.decide)
    Controls.commands = timed("controls", Controls.commands)
    try:
        main()
    finally:
        print(json.dumps(TOTALS_S))
