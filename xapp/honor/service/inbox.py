"""Holds indications until the socket runs dry, so that a backlog is dropped undecoded."""

from collections import Counter, deque
from collections.abc import Callable
from itertools import chain

from honor.ric.osc.rmr import Message


class Inbox:
    def __init__(self, room: Callable[[str], int | None]) -> None:
        """`room` says how many of a node's latest messages are worth keeping."""
        self.received = 0
        self._room = room
        self._dropped: Counter[str] = Counter()
        self._queues: dict[str, deque[tuple[int, Message]]] = {}

    def add(self, message: Message) -> None:
        queue = self._queues.get(message.meid)
        if queue is None:
            queue = self._queues[message.meid] = deque(maxlen=self._room(message.meid))
        if len(queue) == queue.maxlen:
            self._dropped[message.meid] += 1
        queue.append((self.received, message))
        self.received += 1

    def take(self) -> tuple[list[Message], Counter[str]]:
        """What was kept, in the order of arrival, and how many of each node's gave way."""
        kept = [message for _, message in sorted(chain(*self._queues.values()))]
        dropped, self._dropped, self._queues = self._dropped, Counter(), {}
        return kept, dropped
