"""The xApp with no socket and no wall clock: a test says what arrives, and when."""

import gc
import itertools
from collections import deque

from honor.clock import LockStepClock
from honor.e2.e2ap.messages import RequestId, SubscriptionRequest
from honor.e2.node import Node
from honor.ric.interface import CONNECTED, E2Message, Ric, SubscriptionStatus
from honor.service.app import Xapp
from honor.service.settings import XappSettings
from scripted_ric import CELLS, FIRST_SLOT, info_of, name_of


class MemoryRic(Ric):
    """Every subscription stands at once, and controls go into a list."""

    def __init__(self):
        self.infos = {}
        self.instances = {}
        self.commands = []
        self._numbers = itertools.count(1)

    def joined(self, listener, http_port):
        raise NotImplementedError("a Bench is not run")

    async def nodes(self):
        return dict.fromkeys(self.infos, CONNECTED)

    async def node(self, name):
        return self.infos[name]

    def subscribe(self, requests):
        number = next(self._numbers) if requests.keys() - self.instances.keys() else None
        self.instances = {request: self.instances.get(request, number) for request in requests}

    def request_of(self, indication):
        ours = (r for r, number in self.instances.items() if (r.node, number) == indication[:2])
        return next(ours, None)

    def heard(self, indication):
        pass

    def subscription(self, node):
        return SubscriptionStatus("active")

    def control(self, command, lost):
        self.commands.append(command)

    async def aclose(self):
        pass


class Bench(Xapp):
    def __init__(self, sources=None, **settings):
        settings = XappSettings(**{"policy": "threshold", "decide_only": False} | settings)
        self.clock, self.ric = LockStepClock(settings.period_s), MemoryRic()
        super().__init__(settings, self.clock, self.ric, sources)
        self.reportings = {}
        self.steps = []

    async def meet(self, infos):
        """These are now the connected nodes."""
        if self.switch.live is None:
            await self.switch.start()
        self.ric.infos = {info.name: info for info in infos}
        await self.discovery.look()
        await self.switch.follow_nodes()
        return self

    async def meet_ours(self, nodes=None):
        nodes = {name_of(node.cells[0]): node for node in nodes or [Node([c]) for c in CELLS]}
        await self.meet(info_of(name, node) for name, node in nodes.items())
        for asked, instance in self.ric.instances.items():
            request = SubscriptionRequest(
                RequestId(123, instance), asked.function, asked.trigger, asked.actions
            )
            self.reportings[asked.node] = nodes[asked.node].subscribe(request)[1]
        return self

    def reports(self, cell, slot, cars, skew_ms=0):
        """What one node sends for a slot, counted from 0."""
        reporting = self.reportings[name_of(cell)]
        pdus = reporting.indications((FIRST_SLOT + slot) * 100 + skew_ms, cars)
        return [E2Message(name_of(cell), reporting.request.instance, pdu) for pdu in pdus]

    def deliver(self, now, messages=()):
        """Deadlines that pass before `now` fire first. Returns the slots that ended."""
        before = len(self.steps)
        self.clock.run_until(now)
        for message in messages:
            self.indications.receive(message)
        self.indications.poll_soon()
        self.clock.run_until(now)
        if self.indications.crashed.done():
            self.indications.crashed.result()
        return self.steps[before:]

    def play(self, arrivals):
        """`arrivals` holds pairs of a time and messages, in any order."""
        for now, messages in sorted(arrivals, key=lambda arrival: arrival[0]):
            self.deliver(now, messages)

    def _stepped(self, step):
        super()._stepped(step)
        self.steps.append(step)


def burst(bench, slot, *cars, cells=CELLS):
    return [message for cell in cells for message in bench.reports(cell, slot, cars)]


def targets(steps):
    return {c.control.vehicle: c.control.target[0] for step in steps for c in step.commands}


def entries(root):
    """How many items all the tables under `root` hold."""
    seen, waiting, count = set(), [root], 0
    while waiting:
        item = waiting.pop()
        table = isinstance(item, dict | list | set | frozenset | deque | tuple)
        if id(item) not in seen and (table or type(item).__module__.startswith("honor.")):
            seen.add(id(item))
            count += len(item) if table else 0
            waiting += gc.get_referents(item)
    return count
