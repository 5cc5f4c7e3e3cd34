"""The stand-in aborts wherever the real FlexRIC, or a node with its agent, does."""

from dataclasses import replace

import pytest

from flexric.rig import KPM, RC, End, InMemory, StrictNode, setup_of
from honor.e2 import e2ap, e42, kpm
from honor.e2.e2ap import messages as m

ACTION = m.Action(0, b"d")


class Scene:
    """One node and one xApp, both set up."""

    def __init__(self, ric):
        self.ric = ric
        self.node = ric.add_node(StrictNode(ric.version, 0))
        ric.settle()
        self.xapp, self.listed = ric.set_up_xapp()

    def ask(self, message, node=None):
        is_deletion = isinstance(message, m.SubscriptionDeleteRequest)
        named = None if is_deletion else node or self.node.setup.node
        self.xapp.send(e42.Request(self.listed.xapp, named, message))
        self.ric.settle()

    def subscribe(self, requestor=1, function=KPM, actions=(ACTION,), node=None):
        self.ask(m.SubscriptionRequest(m.RequestId(requestor, 0), function, b"t", actions), node)

    def delete(self, requestor=1, function=KPM):
        self.ask(m.SubscriptionDeleteRequest(m.RequestId(requestor, 0), function))

    def control(self, ack="ack"):
        self.ask(m.ControlRequest(m.RequestId(9, 0), RC, b"h", b"m", ack))

    def node_leaves(self):
        self.node.link.close()
        self.ric.settle()

    def new_node_sends(self, message):
        self.ric.add_node(End(self.ric.version)).send(message)


def subscription_is_refused(scene):
    scene.node.rc_reports = False
    scene.subscribe(function=RC)


def deletion_is_refused(scene):
    scene.subscribe()
    scene.node.rc_reports, scene.node.held = False, {}
    scene.delete()


def deletion_for_a_node_that_left(scene):
    scene.subscribe()
    scene.node_leaves()
    scene.delete()


def control_for_a_node_that_left(scene):
    scene.node_leaves()
    scene.control()


def empty_component(scene):
    setup = setup_of(1)
    scene.new_node_sends(replace(setup, components=(replace(setup.components[0], response=b""),)))


def unknown_function(scene):
    setup = setup_of(1)
    scene.new_node_sends(replace(setup, functions=(replace(setup.functions[0], id=200),)))


def too_many_nodes_to_list(scene):
    for index in range(1, 60):
        scene.new_node_sends(setup_of(index))
    scene.ric.settle()
    scene.ric.set_up_xapp()


def oldest_of_three_rc_subscriptions_first(scene):
    for requestor in (1, 2, 3):
        scene.subscribe(requestor, RC)
    scene.delete(1, RC)


def newer_of_two_rc_subscriptions_first(scene):
    for requestor in (1, 2):
        scene.subscribe(requestor, RC)
    scene.delete(2, RC)


def period_above_ten_seconds(scene):
    trigger = kpm.encode_trigger(10_001)
    scene.ask(m.SubscriptionRequest(m.RequestId(1, 0), KPM, trigger, (ACTION,)))


ABORTS_THE_RIC = [
    ("other than 0", lambda scene: scene.subscribe(actions=(m.Action(1, b"d"),))),
    ("does not know", lambda scene: scene.delete()),
    ("not connected", lambda scene: scene.subscribe(node=setup_of(5).node)),
    ("not connected", deletion_for_a_node_that_left),
    ("not connected", control_for_a_node_that_left),
    ("SubscriptionFailure", subscription_is_refused),
    ("SubscriptionDeleteFailure", deletion_is_refused),
    ("empty component", empty_component),
    ("unknown RAN function", unknown_function),
    ("second setup", lambda scene: scene.new_node_sends(scene.node.setup)),
    ("without an E2 setup", lambda scene: scene.ric.add_node(End(2)).link.close()),
    ("ErrorIndication", lambda s: s.node.send(m.ErrorIndication(m.UNSPECIFIED, transaction=0))),
    ("ResetRequest", lambda scene: scene.node.send(m.ResetRequest(m.UNSPECIFIED))),
    ("ServiceUpdate", lambda scene: scene.node.send(m.ServiceUpdate(scene.node.setup.functions))),
    ("too long", too_many_nodes_to_list),
    (
        "not supported",
        lambda s: s.xapp.send(e42.encode(e42.SetupRequest(s.node.setup.functions), 1)),
    ),
]
ABORTS_THE_AGENT = [
    ("several actions", lambda scene: scene.subscribe(actions=(ACTION, m.Action(1, b"d")))),
    ("no report", lambda scene: scene.subscribe(actions=(m.Action(0, b"d", "insert"),))),
    ("above 10 s", period_above_ten_seconds),
    ("no acknowledgement", lambda scene: scene.control("noAck")),
    ("wrong order", oldest_of_three_rc_subscriptions_first),
    ("wrong order", newer_of_two_rc_subscriptions_first),
]


@pytest.mark.parametrize(("reason", "step"), ABORTS_THE_RIC + ABORTS_THE_AGENT)
def test_it_aborts(reason, step):
    scene = Scene(ric := InMemory())
    assert ric.broker.aborted is None
    step(scene)
    assert reason in ric.broker.aborted
    assert not scene.xapp.is_open and not scene.node.is_open


def test_an_e2ap_1_response_needs_its_empty_list():
    scene = Scene(ric := InMemory(1))
    scene.node.answers = False
    scene.subscribe()
    scene.node.send(e2ap.encode(m.SubscriptionResponse(scene.node.got[-1].request, KPM, (0,)), 1))
    assert "IE 18" in ric.broker.aborted


@pytest.mark.parametrize("version", [1, 2, 3])
def test_it_swaps_the_requestor_id_and_names_no_node(version):
    scene = Scene(ric := InMemory(version))
    scene.subscribe(5)
    assert list(scene.node.held) == [m.RequestId(1021, 0)]
    scene.node.report()
    scene.control()
    scene.delete(5)
    assert scene.xapp.got == [
        m.SubscriptionResponse(m.RequestId(5, 0), KPM, (0,)),
        m.Indication(m.RequestId(5, 0), KPM, 0, b"h", b"d"),
        m.ControlAcknowledge(m.RequestId(9, 0), RC),
        m.SubscriptionDeleteResponse(m.RequestId(5, 0), KPM),
    ]
    assert (scene.listed.xapp, ric.set_up_xapp()[1].xapp, ric.broker.aborted) == (7, 8, None)


def test_it_deletes_what_a_vanished_xapp_left_at_its_next_report():
    scene = Scene(InMemory())
    scene.subscribe()
    scene.xapp.link.close()
    assert scene.node.held
    scene.node.report()
    assert not scene.node.held
