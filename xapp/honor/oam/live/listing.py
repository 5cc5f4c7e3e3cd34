"""The latest entries of the page's list, kept so that a page gets only those that changed."""

import secrets
from collections import OrderedDict
from collections.abc import Callable
from itertools import takewhile
from typing import Any

Json = dict[str, Any]
LISTED = 500


class Listing:
    def __init__(self, limit: int | None = LISTED) -> None:
        self.id = secrets.token_hex(4)
        self.revision = 0
        self.total = 0
        """With those that are no longer kept."""
        self._limit = limit
        self._entries: OrderedDict[str, tuple[int, Callable[[], Json]]] = OrderedDict()

    def put(self, key: str, entry: Callable[[], Json]) -> None:
        """`entry` is called only when a page asks."""
        self.revision += 1
        self._entries[key] = self.revision, entry
        self._entries.move_to_end(key)
        if self._limit and len(self._entries) > self._limit:
            self._entries.popitem(last=False)

    def since(self, listing: str, revision: int) -> Json:
        """For a reader who has that revision of that listing."""
        had = revision if listing == self.id else 0
        changed = takewhile(lambda kept: kept[0] > had, reversed(self._entries.values()))
        entries = [entry() for _, entry in changed][::-1]
        head = {"listing": self.id, "revision": self.revision, "total": self.total}
        return head | {"handovers": entries}
