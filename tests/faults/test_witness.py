"""The witness must be able to object."""

import pytest

from witness import breaches

A, B, C, D = range(4)


def record(*controls, silent=()):
    """Vehicle 1 stays on A and vehicle 2 on B. A control is its slot, basis, vehicle and target."""
    events = []
    for slot in range(40):
        at = slot / 10
        events.append({"event": "slot", "at": at, "slot": slot, "serving": {"1": A, "2": B}})
        events += [
            {"event": "heartbeat", "at": at, "slot": slot, "cell": cell}
            for cell in {A, B, C, D}.difference(silent)
        ]
        events += [
            {"event": "control", "at": at, "id": number, "source": {1: A, 2: B}[control[2]]}
            | dict(zip(("slot", "basis", "vehicle", "target"), control, strict=True))
            for number, control in enumerate(controls)
            if control[0] == slot
        ]
    return events


def test_a_swap_a_chain_and_a_retry_pass():
    swap, chain = [(5, 5, 1, B), (5, 5, 2, A)], [(30, 30, 1, B), (30, 30, 2, C)]
    assert list(breaches(record(*swap, *chain))) == []


@pytest.mark.parametrize(
    ("events", "breach"),
    [
        (record((20, 5, 1, C)), "stale"),
        (record((5, 5, 1, C), silent=[C]), "stale"),
        (record((5, 5, 1, B)), "two vehicles"),
        (record((5, 5, 1, C), (5, 5, 2, C)), "two vehicles"),
        (record((5, 5, 1, C), (6, 6, 1, D)), "still pending"),
    ],
)
def test_each_breach_is_seen(events, breach):
    assert breach in next(breaches(events))
