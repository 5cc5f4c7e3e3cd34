"""Log lines in the platform's form (mdclog): one JSON object each."""

import json
import logging
import math
import time

_CRIT = {"CRITICAL": "ERROR"}  # mdclog has four levels.
REPEAT_INTERVAL_S = 10.0


class MdcFormatter(logging.Formatter):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "ts": round(record.created * 1000),
            "crit": _CRIT.get(record.levelname, record.levelname),
            "id": self._name,
            "mdc": {"logger": record.name, **getattr(record, "mdc", {})},
            "msg": super().format(record),
        }
        return json.dumps(line)


class Throttle(logging.Filter):
    """Lets a fault that recurs with every message through only so often, with its count."""

    BURST = 20

    def __init__(self) -> None:
        super().__init__()
        self._kinds: dict[object, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        now, kind = time.monotonic(), (record.pathname, record.lineno)
        since, count = self._kinds.get(kind, (-math.inf, 0))
        if now - since > REPEAT_INTERVAL_S:
            if count > self.BURST:
                record.mdc = {"similar_lines_left_out": str(count - self.BURST)}
            since, count = now, 0
        self._kinds[kind] = since, count + 1
        return count < self.BURST


def log_as_platform(name: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(MdcFormatter(name))
    handler.addFilter(Throttle())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("honor").setLevel(level.upper())
    logging.captureWarnings(True)
