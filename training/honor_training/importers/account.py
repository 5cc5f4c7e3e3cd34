"""What became of each value that was read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

LEFT_OUT = {
    "no_value": "marked as no value",
    "impossible": "impossible for their measurement",
    "not_selected": "in rows that no `where` selects",
    "no_time": "in rows without a time",
    "no_ue": "in rows without a UE",
    "no_cell": "levels of a neighbour that has no id",
    "no_serving_cell": "from a period in which the UE has no serving cell",
    "unlisted_cell": "of a cell that the map does not list, or of a UE on it",
    "repeated": "repeats of another value of the same time",
    "contradicted": "replaced by a later row of the same time",
    "same_cell_twice": (
        "of a cell that one report lists twice, where the serving cell's own or else the strongest "
        "is kept. For one PCI on several carriers, name cells by both, as in `cell: [pci, arfcn]`"
    ),
    "no_earlier_total": "running totals with no earlier one to subtract, or after a reset",
}


@dataclass
class Account:
    """Each value that is read is either kept or left out for one reason."""

    read: int = 0
    kept: int = 0
    not_heard: int = 0
    """Of those kept, the levels below their quantity's range."""
    merged: int = 0
    """Of those kept, the samples that went into a mean or a sum with another of their report."""
    left_out: Counter[str] = field(default_factory=Counter)

    def leave_out(self, reason: str, count: object) -> None:
        if count:
            self.left_out[reason] += int(count)  # type: ignore[call-overload]

    def notes(self) -> Iterator[str]:
        yield f"Values: {self.read} read, {self.kept} kept, {self.left_out.total()} left out."
        for reason, text in LEFT_OUT.items():
            if self.left_out[reason]:
                yield f"Left out: {self.left_out[reason]} {text}."
        if self.not_heard:
            yield f"Levels of -inf or below their range, kept as not heard: {self.not_heard}."
        if self.merged:
            yield f"Samples averaged with others of their report, or added to them: {self.merged}."
