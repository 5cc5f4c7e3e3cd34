"""The invariant, checked against what faulty_bridge.py saw between two kills.

The xApp may join a node's reports to a neighbouring slot, as it must when that node's phase is
off. So "the same slot" has a little slack here, far less than any fault's delay.
"""

from collections import defaultdict

from honor.controller.pending import LEAST_WAIT_S

FRESH_SLOTS = 10
"""From a report to its control, on a busy machine too. A late report is 15 slots old."""
SLACK_SLOTS = 2


def breaches(events):
    """In words, each way in which a control broke the invariant."""
    serving, heard, refused, last = {}, defaultdict(set), set(), {}
    controls = [event for event in events if event["event"] == "control"]
    for event in events:
        match event:
            case {"event": "slot", "slot": slot}:
                serving[slot] = {int(vehicle): cell for vehicle, cell in event["serving"].items()}
            case {"event": "heartbeat", "slot": slot, "cell": cell}:
                heard[cell].add(slot)
            case {"event": "refusal", "id": request}:
                refused.add(request)
            case {"event": "killed"}:  # A new xApp knows of no pending control.
                last.clear()
                refused.clear()
            case {"event": "control", "vehicle": vehicle, "basis": basis}:
                near = range(basis - SLACK_SLOTS, basis + SLACK_SLOTS + 1)
                known = [serving[slot] for slot in near if slot in heard[event["target"]]]
                if event["slot"] - basis > FRESH_SLOTS or not known:
                    yield f"stale reports are behind {event}"
                elif not (_fits(event, controls, known) or _cut_short(event, events)):
                    yield f"two vehicles on one RSU after {event}"
                earlier = last.get(vehicle)
                if earlier and earlier["id"] not in refused and _pending(earlier, event, serving):
                    yield f"{earlier} was still pending at {event}"
                last[vehicle] = event


def _fits(control, controls, known):
    target, basis = control["target"], control["basis"]
    together = [other for other in controls if abs(other["basis"] - basis) <= SLACK_SLOTS]
    leaving = {other["vehicle"] for other in together if other["source"] == target}
    rivals = [
        other
        for other in together
        if (other["basis"], other["target"]) == (basis, target)
        # Requests are numbered in turn, and a slot has at most one for each vehicle.
        and abs(other["id"] - control["id"]) < len(known[0])
        and abs(other["at"] - control["at"]) < 0.02
    ]
    return len(rivals) == 1 and any(
        {vehicle for vehicle, cell in serving.items() if cell == target}
        <= {*leaving, control["vehicle"]}
        for serving in known
    )


def _cut_short(control, events):
    """A kill may fall between the two halves of a swap, and so may the end of the record."""
    ends = [event["at"] for event in events if event["event"] == "killed"] + [events[-1]["at"]]
    return any(abs(end - control["at"]) < 0.5 for end in ends)


def _pending(earlier, control, serving):
    slots = range(earlier["basis"], control["basis"] + 1)
    moved = any(serving[slot][control["vehicle"]] != earlier["source"] for slot in slots)
    waited = max(len(slots) - 1, (control["at"] - earlier["at"]) / 0.1)
    return not moved and waited < LEAST_WAIT_S / 0.1 - SLACK_SLOTS
