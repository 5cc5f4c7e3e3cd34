"""Scripted nodes and xApps around a broker in memory."""

from dataclasses import replace

from honor.cells import simulated_cell
from honor.e2 import e42, rc
from honor.e2.e2ap import messages as m
from honor.e2.names import node_name
from honor.e2.node import Node
from honor.e2.transport.link import join
from honor_bridge.flexric import broker

KPM, RC = 2, 3


def setup_of(index, rc_reports=True):
    """Like OAI's, or like OCUDU's, whose RC function has no reports."""
    setup = Node([simulated_cell(index)]).setup_request()
    reports = {1: {3: "RRC Message"}} if rc_reports else {}
    control = m.RanFunction(RC, rc.encode_function([rc.Service.HANDOVER], reports), oid=rc.OID)
    return replace(setup, functions=(setup.functions[0], control))


class End:
    """Keeps what it gets."""

    def __init__(self, version):
        self.version = version
        self.got = []
        self.is_open = False

    def opened(self, link):
        self.link, self.is_open = link, True

    def received(self, pdu):
        self.got.append(e42.decode(pdu, self.version))

    def closed(self):
        self.is_open = False

    def send(self, message):
        self.link.send(message if isinstance(message, bytes) else e42.encode(message, self.version))


class StrictNode(End):
    """Answers as E2AP says, so it refuses what it cannot do, and the RIC aborts on that."""

    def __init__(self, version, index, rc_reports=True):
        super().__init__(version)
        self.setup = setup_of(index, rc_reports)
        self.name = node_name(self.setup.node)
        self.rc_reports = rc_reports
        self.held = {}
        self.answers = True

    def opened(self, link):
        super().opened(link)
        self.held = {}
        self.send(self.setup)

    def received(self, pdu):
        super().received(pdu)
        if self.answers:
            self.answer(self.got[-1])

    def answer(self, message):
        match message:
            case m.SubscriptionRequest(request, function) if function == RC and not self.rc_reports:
                self.send(m.SubscriptionFailure(request, function, m.ACTION_NOT_SUPPORTED))
            case m.SubscriptionRequest(request, function, _, actions):
                self.held[request] = message
                self.send(m.SubscriptionResponse(request, function, tuple(a.id for a in actions)))
            case m.SubscriptionDeleteRequest(request, function):
                # FlexRIC's agent, the only one with RC reports, confirms any deletion.
                if self.held.pop(request, None) or self.rc_reports:
                    self.send(m.SubscriptionDeleteResponse(request, function))
                else:
                    self.send(m.SubscriptionDeleteFailure(request, function, m.REQUEST_ID_UNKNOWN))
            case m.ControlRequest(request, function):
                self.send(m.ControlAcknowledge(request, function))

    def report(self):
        """Each report repeats its action's definition."""
        for request, asked in list(self.held.items()):
            (action,) = asked.actions
            self.send(m.Indication(request, asked.function, action.id, b"h", action.definition))

    def controls(self):
        return [message for message in self.got if isinstance(message, m.ControlRequest)]


class InMemory:
    def __init__(self, version=2):
        self.version = version
        self.broker = broker.Broker(version, lambda: None, lambda xapp: None)

    def add_node(self, node):
        join(node, broker.Node(self.broker))
        return node

    def add_xapp(self, xapp):
        join(xapp, broker.Xapp(self.broker))
        return xapp

    def settle(self):
        """Everything has been handled by the time that it is sent."""

    def set_up_xapp(self):
        """The xApp's end, and the answer to its setup."""
        xapp = self.add_xapp(End(self.version))
        xapp.send(e42.SetupRequest(setup_of(0).functions))
        self.settle()
        return xapp, xapp.got.pop() if xapp.got else None
