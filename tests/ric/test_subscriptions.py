import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor.clock import LockStepClock
from honor.e2.e2ap.messages import Action
from honor.ric.interface import Request
from honor.ric.osc.submgr import Instance, Notification
from honor.ric.osc.subscriptions import Create, Delete, ReadList, Subscriptions

REQUEST = Request("gnb", 2, b"trigger", (Action(1, b"definition"),))
SILENCE_S = 2.0


def notification(rest_id, event_id, instance, source=None):
    result = Instance(
        xapp_event_instance_id=event_id, e2_event_instance_id=instance, error_source=source
    )
    return Notification(subscription_id=rest_id, subscription_instances=[result])


def requested(**options):
    subscriptions = Subscriptions(**options)
    subscriptions.want({REQUEST: SILENCE_S})
    (create,) = subscriptions.poll(0)
    return subscriptions, create.event_id


def poll(subscriptions, now, listed=None):
    """The actions that are due. The manager's list, if asked for, has these instances."""
    actions = list(subscriptions.poll(now))
    if ReadList(now) in actions:
        subscriptions.listed(None if listed is None else dict.fromkeys(listed, "gnb"), now, now)
    return [action for action in actions if action != ReadList(now)]


def active(**options):
    subscriptions, event_id = requested(**options)
    subscriptions.accepted(event_id, "r1", 0)
    subscriptions.notified(notification("r1", event_id, 7), 0)
    return subscriptions, event_id


def test_acceptance_alone_is_no_subscription():
    subscriptions, event_id = requested()
    subscriptions.accepted(event_id, "r1", 0)
    assert not subscriptions.request_of("gnb", 7)
    subscriptions.notified(notification("r1", event_id, 7), 0)
    assert subscriptions.request_of("gnb", 7)
    assert not subscriptions.request_of("gnb", 8)


def test_a_notification_may_overtake_its_answer():
    subscriptions, event_id = requested()
    subscriptions.notified(notification("r1", event_id, 7), 0)
    assert subscriptions.request_of("gnb", 7)
    subscriptions.accepted(event_id, "r1", 0)
    assert subscriptions.request_of("gnb", 7)
    assert poll(subscriptions, 1) == []


def test_an_old_attempts_notification_is_not_taken_for_the_new_one():
    subscriptions, event_id = requested()
    subscriptions.notified(notification("old", event_id, 6), 0)
    subscriptions.accepted(event_id, "r1", 0)
    subscriptions.notified(notification("old", event_id, 6), 0)
    assert not subscriptions.request_of("gnb", 6)
    assert poll(subscriptions, 0) == [Delete("old")]


def test_a_refusal_is_retried_ever_more_slowly_but_within_two_seconds():
    subscriptions, event_id = requested()
    now, waits = 0.0, []
    for _ in range(6):
        subscriptions.rejected(event_id, "503", now)
        began = now
        while not list(subscriptions.poll(now)):
            now += 0.125
        waits.append(now - began)
    assert waits == [0.25, 0.5, 1, 2, 2, 2]


def test_a_notification_that_never_comes_ends_the_attempt():
    subscriptions, event_id = requested()
    subscriptions.accepted(event_id, "r1", 0)
    assert poll(subscriptions, 14) == []
    assert poll(subscriptions, 16) == [Delete("r1")]


def test_a_silent_subscription_is_deleted_before_it_is_made_anew():
    subscriptions, event_id = active()
    subscriptions.heard("gnb", 7, 10)
    assert poll(subscriptions, 11.9) == []
    assert poll(subscriptions, 12) == [Delete("r1")]
    assert poll(subscriptions, 13) == []
    subscriptions.deleted("r1", 13)
    assert poll(subscriptions, 14, [7]) == poll(subscriptions, 15, {}) == []
    assert poll(subscriptions, 16) == [Create(event_id, REQUEST)]
    assert subscriptions.renewals == 1


@pytest.mark.parametrize("listed", [None, [7]])
def test_a_deletion_that_is_never_seen_to_end_holds_its_node_up_for_ten_seconds(listed):
    subscriptions, _ = active()
    assert poll(subscriptions, 10) == [Delete("r1")]
    subscriptions.deleted("r1", 10)
    assert next(now for now in range(10, 99) if poll(subscriptions, now, listed)) == 21


def test_a_surplus_subscription_costs_one_renewal_and_is_then_only_named():
    subscriptions, event_id = active()
    assert poll(subscriptions, 0, [3, 7]) == []
    assert poll(subscriptions, 0) == [Delete("r1")]
    subscriptions.deleted("r1", 0)
    poll(subscriptions, 1, [3])
    assert poll(subscriptions, 2) == [Create(event_id, REQUEST)]
    subscriptions.accepted(event_id, "r2", 2)
    subscriptions.notified(notification("r2", event_id, 8), 2)
    assert poll(subscriptions, 3, [3, 8]) == poll(subscriptions, 4) == []
    assert subscriptions.orphans == {3: "gnb"}


def test_a_subscription_that_has_left_the_list_is_made_anew_without_waiting_for_silence():
    subscriptions, _ = active(patience_s=LockStepClock(0.1).patience_s)
    for now, listed in ((0, []), (30, [7]), (60, None), (90, [])):
        assert poll(subscriptions, now, listed) == []
    assert poll(subscriptions, 90) == [Delete("r1")]


@pytest.mark.parametrize("news", ["refusal", "new instance", "left the list", "outage"])
def test_news_that_ends_the_idle_time_wakes_the_subscriber(news):
    subscriptions, event_id = active()
    poll(subscriptions, 0, [7])
    woken, idle_until = [], subscriptions.idle_until
    subscriptions.wake = lambda: woken.append(True)
    if news == "left the list":
        subscriptions.listed({}, 1, 1)
    elif news == "outage":
        subscriptions.hurry(1)
    else:
        subscriptions.notified(notification("r1", event_id, 0 if news == "refusal" else 8), 1)
    assert subscriptions.idle_until < idle_until
    assert woken


def test_a_list_that_is_older_than_a_subscription_does_not_end_it():
    subscriptions, event_id = requested()
    subscriptions.accepted(event_id, "r1", 0)
    subscriptions.notified(notification("r1", event_id, 7), 1)
    subscriptions.listed({6: "gnb"}, 0.5, 1)
    assert subscriptions.request_of("gnb", 7)


def test_lock_step_waits_for_ever():
    assert poll(active(patience_s=LockStepClock(0.1).patience_s)[0], 1e9) == []


def test_a_request_still_in_flight_is_deleted_once_its_id_is_known():
    subscriptions, event_id = requested()
    subscriptions.want({})
    assert not subscriptions.empty
    subscriptions.accepted(event_id, "r1", 0)
    assert poll(subscriptions, 0) == [Delete("r1")]
    subscriptions.not_deleted("r1", 0)  # The manager refuses while it is still creating.
    assert poll(subscriptions, 1) == [Delete("r1")]
    subscriptions.deleted("r1", 1)
    assert not subscriptions.empty
    poll(subscriptions, 1, {})
    assert subscriptions.empty


def test_a_restart_asks_with_the_same_body_and_spares_what_the_manager_reused():
    subscriptions, event_id = active()
    assert requested()[1] == event_id
    subscriptions.inherit({"r1": "gnb", "r0": "gnb"})
    assert poll(subscriptions, 0) == [Delete("r0")]


def test_a_thousand_nodes_get_a_thousand_event_ids():
    subscriptions = Subscriptions()
    subscriptions.want({Request(f"gnb_{n}", 2, b"", REQUEST.actions): 2 for n in range(1000)})
    assert len({create.event_id for create in subscriptions.poll(0)}) == 1000


def test_an_empty_action_list_is_never_sent():
    with pytest.raises(ValueError, match="no action"):
        Request("gnb", 2, b"", ())


@given(st.randoms(use_true_random=False))
def test_whatever_the_platform_does_nothing_leaks(random):
    subscriptions, standing, events = Subscriptions(), set(), []

    def serve(now, faulty):
        for action in poll(subscriptions, now, random.choice([None, [now]]) if faulty else {}):
            fails = faulty and random.random() < 0.3
            if isinstance(action, Delete):
                if not fails:
                    standing.discard(action.subscription_id)
                done = subscriptions.not_deleted if fails else subscriptions.deleted
                events.append((done, action.subscription_id))
            elif fails:
                events.append((subscriptions.rejected, action.event_id, "503"))
            else:
                standing.add(rest_id := f"r{now}")
                note = notification(rest_id, action.event_id, random.choice([0, now + 1]))
                events.append((subscriptions.accepted, action.event_id, rest_id))
                events.extend([(subscriptions.notified, note)] * random.randrange(3))
        while events and (not faulty or random.random() < 0.6):
            handle, *arguments = events.pop(random.randrange(len(events)))
            handle(*arguments, now)

    for now in range(40):
        subscriptions.want({REQUEST: SILENCE_S} if random.random() < 0.9 else {})
        serve(now, faulty=True)
    subscriptions.want({})
    for now in range(40, 45):
        serve(now, faulty=False)
    assert (standing, subscriptions.empty) == (set(), True)
