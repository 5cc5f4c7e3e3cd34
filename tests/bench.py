"""The steering loop with no socket and no clock: a test says what arrives, and when."""

import gc
from collections import deque

from honor.e2.e2ap.messages import RequestId, SubscriptionRequest
from honor.e2.node import Node
from honor.oam.alarms import Problems
from honor.ric.osc.rmr import Message, MessageType
from honor.ric.osc.submgr import Instance, Notification
from honor.ric.osc.subscriptions import Create, Delete
from honor.service.pilot import Pilot
from honor.service.recording import Recording
from honor.service.settings import Settings
from honor.service.steering import Steering
from scripted_ric import CELLS, FIRST_SLOT, info_of, name_of


class Bench:
    def __init__(self, **settings):
        settings = Settings(**{"policy": "threshold", "decide_only": False} | settings)
        self.problems = Problems()
        self.steering = Steering(settings, self.problems)
        self.pilot = Pilot(settings, self.steering, Recording(settings), self.problems)
        self.nodes = {}
        self.reportings = {}
        self.steps = []
        self._meetings = 0

    async def meet(self, infos):
        await self.pilot.start()
        for info in infos:
            self.steering.roster.connected(info)
        await self.pilot.follow_roster()
        subscriptions = self.steering.subscriptions
        self._meetings += 1
        actions = list(subscriptions.poll(0))
        for delete in [action for action in actions if isinstance(action, Delete)]:
            subscriptions.deleted(delete.subscription_id, -1)
        actions += subscriptions.poll(0)
        for create in [action for action in actions if isinstance(action, Create)]:
            asked = create.request
            result = Instance(
                xapp_event_instance_id=create.event_id, e2_event_instance_id=self._meetings
            )
            subscriptions.accepted(create.event_id, asked.node, 0)
            subscriptions.notified(
                Notification(subscription_id=asked.node, subscription_instances=[result]), 0
            )
            if asked.node in self.nodes:
                request = SubscriptionRequest(
                    RequestId(123, self._meetings), asked.function, asked.trigger, asked.actions
                )
                self.reportings[asked.node] = self.nodes[asked.node].subscribe(request)[1]
        return self

    async def meet_ours(self, nodes=None):
        self.nodes = {name_of(node.cells[0]): node for node in nodes or [Node([c]) for c in CELLS]}
        return await self.meet(info_of(name, node) for name, node in self.nodes.items())

    def reports(self, cell, slot, cars, skew_ms=0):
        """What one node sends for a slot, counted from 0."""
        name = name_of(cell)
        pdus = self.reportings[name].indications((FIRST_SLOT + slot) * 100 + skew_ms, cars)
        return [Message(MessageType.RIC_INDICATION, pdu, name, self._meetings) for pdu in pdus]

    def deliver(self, now, messages=()):
        """Deadlines that pass before `now` fire first. Returns the slots that ended."""
        steps = []
        while (due_at := self.steering.joiner.due_at) is not None and due_at < now:
            steps += self._poll(due_at)
        for message in messages:
            self.steering.indication(message)
        return steps + self._poll(now)

    def play(self, arrivals):
        """`arrivals` holds pairs of a time and messages, in any order."""
        for now, messages in sorted(arrivals, key=lambda arrival: arrival[0]):
            self.deliver(now, messages)

    def _poll(self, now):
        steps = self.steering.poll(now)
        for step in steps:
            self.steering.sent(step)
        self.steps += steps
        return steps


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
