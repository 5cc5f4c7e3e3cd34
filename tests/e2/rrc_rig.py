"""A simulated road's RRC nodes and the xApp's side of them, with bytes and files between them."""

from collections import Counter

from e2.wire import info
from honor.controller import campaign_controller
from honor.e2 import e2ap
from honor.e2.dialect import Directory
from honor.e2.dialects import open_dialect
from honor.e2.e2ap import messages as m
from honor.e2.settings import NodeSettings
from honor.metrics import Meter
from honor.ric.interface import E2Message
from honor.sources.rrc.source import RrcSource, open_feed

START_MS = 1_767_312_061_200


class Association:
    def __init__(self, rig, agent):
        self.rig, self.agent, self.answers, self.closed = rig, agent, [], False
        agent.opened(self)

    def send(self, pdu):
        message = e2ap.decode(pdu)
        if isinstance(message, m.Indication):
            self.rig.pdus.append(pdu)
            self.rig.source.add(None, E2Message(self.agent.name, 0, pdu))
        else:
            self.answers.append(message)

    def close(self):
        self.closed = True


class Rig:
    """Its clock is the simulator's."""

    def __init__(self, make_network, feed_of=open_feed, **settings):
        self.now, self.dropped, self.pdus, self.dialects, self.ue_ids = 0.0, Counter(), [], {}, {}
        self.network, directory = make_network(self), Directory()
        self.source = RrcSource(
            100, 0.08, lambda _: None, self.dropped, self.wall, lambda node: feed_of(node)
        )
        self.links = {agent.name: Association(self, agent) for agent in self.network.agents}
        for name, link in self.links.items():
            node = info(link.answers[0], name)
            self.dialects[name] = open_dialect(node, NodeSettings(**settings), directory)
        for name, dialect in self.dialects.items():
            for index, asked in enumerate(self.source.subscriptions(dialect, ())):
                request = m.RequestId(1, index), asked.function, asked.trigger, asked.actions
                self.links[name].agent.received(e2ap.encode(m.SubscriptionRequest(*request)))
                assert isinstance(self.links[name].answers[-1], m.SubscriptionResponse)
        assert all(map(self.network.is_served, self.network.reporters))

    def wall(self):
        return START_MS / 1000 + self.now

    def carry(self, snapshot):
        """What the xApp has of it, if that makes a Snapshot yet."""
        self.now = snapshot.time_s(0.1)
        self.network.report(START_MS + snapshot.slot * 100, snapshot)
        for arrival in self.source.poll(self.now):
            self.ue_ids |= arrival.ue_ids
            return arrival.snapshot
        return None

    def send(self, control):
        name, node = next((n, d) for n, d in self.dialects.items() if control.source[0] in d.cells)
        for step in node.controls(self.ue_ids[control.vehicle], control.source, control.target):
            self.links[name].agent.received(node.control_pdu(step, m.RequestId(2, 2)))

    def steer(self, ran, policy):
        """The run's figures, and the Controller."""
        controller, meter = campaign_controller(policy), Meter()
        while snapshot := ran.step(self.network.take_controls()):
            self.network.answer()
            meter.add(snapshot)
            if arrived := self.carry(snapshot):
                for control in controller.decide(arrived).controls:
                    self.send(control)
        return meter.result(), controller
