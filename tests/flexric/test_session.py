"""The xApp's side of E42 against the stand-in, which aborts on all that the real one does."""

import math
import random

import pytest

from flexric.rig import KPM, RC, InMemory, StrictNode
from honor.e2 import e2ap
from honor.e2.e2ap import messages as m
from honor.ric.flexric import node_list, session
from honor.ric.flexric.session import Session
from honor.ric.interface import Listener, Request

CONTROL = m.ControlRequest(m.RequestId(77, 0), RC, b"h", b"m")


def request(node, function=KPM, ids=(1, 2), type_="report"):
    actions = tuple(m.Action(id_, b"action %d" % id_, type_) for id_ in ids)
    return Request(node.name, function, b"trigger", actions)


class Xapp:
    """A session with a clock that the test moves."""

    def __init__(self, ric):
        self.ric, self.now, self.lists = ric, 0.0, 0
        self.indications, self.answers, self.lost = [], [], []
        end, setup = ric.set_up_xapp()
        listener = Listener(self._indication, self.answers.append, lambda: True)
        self.session = Session(ric.version, setup, end.link.send, listener, lambda s: s, 0.0)
        self.subscriptions = self.session.subscriptions
        end.received = lambda pdu: self.session.received(pdu, self.now)

    def _indication(self, message):
        self.indications.append((message.node, e2ap.decode(message.pdu)))
        self.subscriptions.heard(self.session.request_id(message), self.now)

    def want(self, *requests, silence_s=2.0):
        self.subscriptions.want(dict.fromkeys(requests, silence_s))
        self.run(0.2)

    def control(self, node, control=CONTROL):
        self.session.control(node.name, control, self.lost.append, self.now)

    def run(self, seconds, reporting=(), step_s=0.1):
        for _ in range(round(seconds / step_s)):
            self.now += step_s
            for node in reporting:
                node.report()
            self.subscriptions.poll(self.now)
            if self.session.nodes.is_due(self.now):
                self.lists += 1
                self.session.listed(self.ric.set_up_xapp()[1], self.now)
                self.subscriptions.poll(self.now)
            assert self.ric.broker.aborted is None


def scene(version=2, nodes=1, rc_reports=True):
    ric = InMemory(version)
    added = [ric.add_node(StrictNode(version, index, rc_reports)) for index in range(nodes)]
    return Xapp(ric), *added


@pytest.mark.parametrize("version", [1, 2, 3])
def test_reports_come_under_their_node_and_the_action_id_that_was_asked_for(version):
    xapp, first, second = scene(version, nodes=2)
    xapp.want(request(first), request(second, ids=(5,)))
    xapp.run(0.1, [second, first])
    assert [(node, each.action, each.message) for node, each in xapp.indications] == [
        (second.name, 5, b"action 5"),
        (first.name, 1, b"action 1"),
        (first.name, 2, b"action 2"),
    ]
    assert xapp.subscriptions.status(first.name) == ("active", None)
    xapp.want()
    assert xapp.subscriptions.empty and not first.held and not second.held


@pytest.mark.parametrize("version", [1, 2, 3])
def test_answers_find_their_control_although_two_nodes_got_the_same_id(version):
    xapp, first, second = scene(version, nodes=2)
    first.answers = False
    xapp.control(first)
    xapp.control(second)
    first.send(m.ControlFailure(first.controls()[0].request, RC, m.CONTROL_MESSAGE_INVALID))
    assert [(each.node, e2ap.decode(each.pdu)) for each in xapp.answers] == [
        (second.name, m.ControlAcknowledge(CONTROL.request, RC)),
        (first.name, m.ControlFailure(CONTROL.request, RC, m.CONTROL_MESSAGE_INVALID)),
    ]


def test_a_control_always_asks_for_an_acknowledgement():
    xapp, node = scene()
    xapp.control(node, m.ControlRequest(CONTROL.request, RC, b"h", b"m", "noAck"))
    assert ([each.ack for each in node.controls()], xapp.answers) == (["ack"], [])


def test_a_control_for_a_quiet_node_waits_for_a_new_list():
    xapp, staying, leaving = scene(nodes=2)
    xapp.run(0.7)
    leaving.link.close()
    xapp.control(staying)
    xapp.control(leaving)
    assert not staying.controls()
    xapp.run(0.1)
    assert len(staying.controls()) == 1
    assert xapp.lost == [f"{leaving.name} is not connected to FlexRIC"]


def test_a_control_is_not_sent_late():
    xapp, node = scene()
    xapp.run(0.7)
    xapp.control(node)
    xapp.run(1.5, step_s=1.5)
    assert not node.controls() and "in time" in xapp.lost[0]


@pytest.mark.parametrize(
    ("wanted", "reason"),
    [
        ({"function": RC}, "offers no reports"),
        ({"function": 142}, "no RAN function 142"),
        ({"type_": "insert"}, "type insert"),
    ],
)
def test_what_would_abort_is_not_asked_for_and_the_status_says_why(wanted, reason):
    xapp, node = scene(rc_reports=False)
    xapp.want(request(node, **wanted), request(node, ids=(9,)))
    xapp.run(5, [node])
    assert reason in xapp.subscriptions.status(node.name).error
    assert len(node.held) == 1 and xapp.subscriptions.renewals == 0


def test_a_subscription_too_long_for_the_ric_is_not_sent():
    xapp, node = scene()
    xapp.want(Request(node.name, KPM, b"t", (m.Action(1, bytes(32_760)),)))
    assert "more than FlexRIC reads" in xapp.subscriptions.status(node.name).error


@pytest.mark.parametrize("count", range(1, 8))
def test_any_one_of_several_rc_subscriptions_can_be_dropped(count):
    for dropped in range(count):
        xapp, node = scene()
        requests = [request(node, RC, (id_,)) for id_ in range(count)]
        xapp.want(*requests)
        xapp.want(*requests[:dropped], *requests[dropped + 1 :])
        assert len(node.held) == count - 1


def test_no_more_is_asked_of_a_node_than_can_be_deleted():
    xapp, node = scene()
    xapp.want(request(node, RC, range(5)), request(node, ids=range(3)))
    assert len(node.held) == 5 and "over 7" in xapp.subscriptions.status(node.name).error


def test_a_node_that_leaves_is_sent_no_deletion_and_is_subscribed_when_it_returns():
    xapp, node = scene()
    xapp.want(request(node))
    xapp.run(100, [node], step_s=1)
    node.link.close()
    xapp.run(2.5)
    assert xapp.session.nodes.nodes == {}
    xapp.ric.add_node(node)
    xapp.run(3, [node])
    assert len(node.held) == 2


def test_a_node_that_restarted_unseen_is_not_asked_to_delete_what_it_forgot():
    xapp, node = scene(rc_reports=False)
    xapp.want(request(node))
    node.link.close()
    xapp.ric.add_node(node)
    xapp.run(2.5)
    assert (len(node.held), xapp.subscriptions.renewals) == (2, 1)
    assert xapp.subscriptions.status(node.name).error == "no usable report comes"
    xapp.run(0.1, [node])
    assert xapp.subscriptions.status(node.name) == ("active", None)


@pytest.mark.parametrize(("away_s", "back_within_s"), [(4, 4), (0, 301)])
def test_a_node_that_reports_only_events_is_subscribed_after_a_restart(away_s, back_within_s):
    xapp, node = scene()
    xapp.want(request(node, RC), silence_s=math.inf)
    xapp.run(70, [node], step_s=1)
    node.link.close()
    xapp.run(away_s, step_s=1)
    xapp.ric.add_node(node)
    xapp.run(back_within_s, step_s=1)
    assert len(node.held) == 2 and xapp.subscriptions.status(node.name) == ("active", None)


def test_subscriptions_do_not_pile_up_on_an_idle_node():
    xapp, node = scene(rc_reports=False)
    xapp.want(request(node, ids=(1,)))
    xapp.run(3600, step_s=10)
    assert 5 < len(node.held) < 15
    xapp.run(0.1, [node])  # Those given up show that they stand, and so can be deleted.
    assert (len(node.held), len(xapp.indications)) == (1, 1)


def test_an_unanswered_subscription_is_asked_again_and_deleted_only_once_it_is_answered():
    xapp, node = scene(rc_reports=False)
    node.answers = False
    xapp.want(request(node, ids=(1,)))
    assert xapp.subscriptions.status(node.name).state == "requested"
    first, node.answers = node.got[-1], True
    xapp.run(5.5)
    assert xapp.subscriptions.status(node.name) == ("active", "the node does not answer")
    node.answer(first)
    assert len(node.held) == 1 and first.request not in node.held


def test_a_report_may_overtake_its_subscriptions_response():
    xapp, node = scene()
    node.answers = False
    xapp.want(request(node, ids=(4,)))
    node.send(m.Indication(node.got[-1].request, KPM, 0, b"h", b"m"))
    assert [each.action for _, each in xapp.indications] == [4]


def test_one_xapp_does_not_delete_anothers_subscriptions():
    first, node = scene()
    second = Xapp(first.ric)
    first.want(request(node))
    kept = dict(node.held)
    second.want(request(node))
    second.want()
    assert node.held == kept


def test_a_steady_network_uses_one_xapp_id_a_minute():
    xapp, node = scene()
    xapp.want(request(node), silence_s=math.inf)
    xapp.run(1200, [node], step_s=2)
    assert 20 <= xapp.lists <= 26


def test_it_stops_asking_before_the_xapp_ids_run_out(monkeypatch):
    monkeypatch.setattr(node_list, "LAST_ID_FOR_LOOKING", 10)
    monkeypatch.setattr(node_list, "LAST_ID", 12)
    xapp, node = scene()
    xapp.run(600, step_s=1)
    assert xapp.lists == 3 and "restart it" in xapp.session.problem
    for _ in range(4):
        xapp.control(node)
        xapp.run(2)
    assert (xapp.lists, len(node.controls())) == (5, 2)


def test_it_stops_before_the_request_ids_run_out(monkeypatch):
    monkeypatch.setattr(session, "MAX_REQUESTS", 3)
    xapp, node = scene()
    for _ in range(4):
        xapp.control(node)
    assert len(node.controls()) == 3
    assert xapp.lost == [xapp.session.problem] and "restart it" in xapp.lost[0]


def test_stray_and_damaged_messages_are_skipped():
    xapp, _ = scene()
    stray = m.RequestId(999, 7)
    for pdu in (
        b"\xff\0",
        e2ap.encode(m.ControlAcknowledge(stray, RC)),
        e2ap.encode(m.Indication(stray, KPM, 0, b"h", b"m")),
        e2ap.encode(m.SubscriptionDeleteResponse(stray, KPM)),
    ):
        xapp.session.received(pdu, 0.0)
    assert (xapp.indications, xapp.answers) == ([], [])


@pytest.mark.parametrize("seed", range(3))
def test_nothing_that_we_send_ever_aborts_the_ric_or_a_node(seed):
    """But for a request in the half second after its node left, which no xApp can prevent."""
    rng, ric = random.Random(seed), InMemory(seed % 3 + 1)
    nodes = [ric.add_node(StrictNode(ric.version, index, index % 2 == 0)) for index in range(3)]
    xapp = Xapp(ric)

    def some_requests():
        for node in nodes:
            for first in rng.sample(range(1, 9, 2), rng.randrange(4)):
                ids = (first, first + 1)[: rng.randint(1, 2)]
                yield request(node, rng.choice([KPM, RC]), ids)

    for _ in range(80):
        node = rng.choice(nodes)
        match rng.randrange(6):
            case 0:
                xapp.want(*some_requests())
            case 1 if node.is_open:
                node.link.close()
                xapp.now += 2.01 if rng.random() < 0.5 else node_list.FRESH_S + 0.01
                xapp.run(0.1)
                if rng.random() < 0.5:
                    xapp.run(2)
                    ric.add_node(node)
            case 1:
                xapp.run(2.1)
                ric.add_node(node)
            case 2:
                ack = rng.choice(["ack", "noAck", None])
                xapp.control(node, m.ControlRequest(CONTROL.request, RC, b"h", b"m", ack))
            case _:
                talking = [each for each in nodes if each.is_open and rng.random() < 0.7]
                xapp.run(rng.choice([0.5, 3]), talking, step_s=0.5)
    xapp.want()
    assert xapp.subscriptions.empty and xapp.indications and xapp.answers
