"""Users' policies, well and badly behaved, for the workers to import."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from honor.policies.threshold import Threshold


class Stay(Threshold):
    def decide(self, snapshot):
        print("a user's debugging")
        return {}


class Raises(Threshold):
    def decide(self, snapshot):
        return {}["the user's bug"]


class Crashes(Threshold):
    def decide(self, snapshot):
        os.kill(os.getpid(), signal.SIGKILL)


class HangsOnce(Threshold):
    """Threshold, but the first run to get here leaves its process id in `marker` and hangs."""

    def __init__(self, road, marker):
        super().__init__(road)
        with suppress(FileExistsError):
            Path(marker).symlink_to(str(os.getpid()))
            time.sleep(600)
