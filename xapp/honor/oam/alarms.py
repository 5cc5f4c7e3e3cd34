"""What is wrong right now. Each is logged when it starts and when it ends."""

import logging
from collections.abc import Mapping

log = logging.getLogger(__name__)


class Problems:
    def __init__(self) -> None:
        self._open: dict[str, str] = {}

    def __contains__(self, topic: str) -> bool:
        return topic in self._open

    def report(self, topic: str, problem: object | None) -> None:
        """Say what is wrong with `topic`, or with `None` that it is well."""
        if problem is None:
            if self._open.pop(topic, None) is not None:
                log.info("No longer a problem: %s", topic)
        elif self._open.get(topic) != str(problem):
            self._open[topic] = str(problem)
            log.warning("%s: %s", topic, problem)

    def report_all(self, kind: str, problems: Mapping[str, str]) -> None:
        """Replace every problem of one kind, such as those of nodes."""
        topics = {f"{kind} {name}": problem for name, problem in problems.items()}
        for topic in [topic for topic in self._open if topic.startswith(f"{kind} ")] + [*topics]:
            self.report(topic, topics.get(topic))

    def as_dict(self) -> dict[str, str]:
        return dict(sorted(self._open.items()))
