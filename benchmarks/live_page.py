"""What the live page costs the xApp in each slot, beside the slot's decision."""

import asyncio
import json
import time
from collections import Counter, defaultdict

from honor.association import Association
from honor.controller import Controller
from honor.oam.live.feed import Cursor
from honor.oam.live.watch import Watch
from honor.policies import make_policy
from honor_sim import RunSpec, open_ran


async def main() -> None:
    ran = open_ran(RunSpec(density=0.4))
    controller = Controller(make_policy("honor", ran.road))
    closed, opened = (
        Watch(controller, lambda: defaultdict(dict), pseudonyms=False) for _ in range(2)
    )
    had = json.loads(await opened.answer(Cursor()))
    spent_ns = Counter[str]()
    moves: Association = {}
    slots = 0
    while snapshot := ran.step(moves):
        marks = [time.thread_time_ns()]
        decision = controller.decide(snapshot)
        marks.append(time.thread_time_ns())
        closed.show(snapshot, decision, decided=True)
        marks.append(time.thread_time_ns())
        opened.show(snapshot, decision, decided=True)
        marks.append(time.thread_time_ns())
        answer = await opened.answer(Cursor(had["feed"], slots, had["listing"], had["revision"]))
        marks.append(time.thread_time_ns())
        had = json.loads(answer)
        for at, part in enumerate(("decision", "no page open", "a page open", "one answer")):
            spent_ns[part] += marks[at + 1] - marks[at]
        moves, slots = decision.association, slots + 1
    ran.close()
    for part, ns in spent_ns.items():
        print(f"{part:14}{ns / slots / 1000:8.1f} µs {ns / spent_ns['decision']:7.1%}")


if __name__ == "__main__":
    asyncio.run(main())
