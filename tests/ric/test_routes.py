import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor.ric.osc.rmr import RouteTable
from rmr_contract import table


def loaded(*records):
    routes = RouteTable("us:4560")
    assert routes.load(table(*records)) == ["OK <id-missing> "]
    return routes


def test_the_last_entry_wins_unless_it_is_for_another_sender():
    routes = loaded("rte|1|a:1", "rte|1,us:4560|b:1", "rte|1,them:4560|c:1")
    assert routes.targets(1) == ["b:1"]


def test_comments_blanks_and_a_missing_port_are_as_in_librmr():
    routes = loaded("# rte|2|a:1", "", "  rte | 1 | a  # the E2 termination", "rte|3|b:1|7")
    assert [routes.targets(1), routes.targets(2), routes.targets(3)] == [["a:4560"], [], []]
    assert routes.targets(3, 7) == ["b:1"]


@pytest.mark.parametrize(
    ("listen", "sender", "ours"),
    [
        ("127.0.0.7", "127.0.0.7:4560", True),
        ("127.0.0.7", "127.0.0.7:4561", False),
        ("127.0.0.7", "127.0.0.8:4560", False),
        ("::1", "[::1]:4560", True),
        ("0.0.0.0", "127.0.0.1:4560", False),  # librmr leaves the loopback interface out.
        ("0.0.0.0", "them:4560", False),
    ],
)
def test_a_sender_may_be_named_by_its_ip_address(listen, sender, ours):
    routes = RouteTable("us:4560", listen)
    routes.load(table("rte|1|a:1", f"rte|1,{sender}|b:1"))
    assert routes.targets(1) == ["b:1" if ours else "a:1"]


def test_a_deletion_for_a_sender_is_counted_and_holds_for_that_sender_alone():
    routes = loaded("rte|1|a:1", "rte|2|a:1")
    update = "updatert|start\ndel|1,us:4560|-1\ndel|2,them:4560|-1\nupdatert|end|2\n"
    assert routes.load(update) == ["OK <id-missing> "]
    assert (routes.has_route(1), routes.targets(2)) == (False, ["a:1"])


def test_nothing_is_routed_to_ourselves():
    assert loaded("rte|1|us:4560;a:1").targets(1) == ["a:1"]


def test_a_wrong_count_leaves_the_old_table():
    routes = loaded("rte|1|a:1")
    (ack,) = routes.load("newrt|start|t2\nrte|1|b:1\nnewrt|end|2\n")
    assert ack.startswith("ERR t2 ")
    assert routes.targets(1) == ["a:1"]


def test_a_table_may_come_in_pieces_and_counts_only_at_its_end():
    routes = loaded("rte|1|a:1", "rte|2|a:1")
    assert routes.load("newrt|start\nrte|1|b:1\n") == []
    assert routes.targets(1) == ["a:1"]
    routes.load("newrt|end|1\n")
    assert (routes.targets(1), routes.targets(2)) == (["b:1"], [])


def test_an_update_counts_only_after_a_pushed_table():
    update = "updatert|start\nmse|1|5|b:1\ndel|2|-1\nupdatert|end|2\n"
    routes = RouteTable("us:4560")
    routes.load(table("rte|2|a:1"), seed=True)
    assert (routes.load(update), routes.targets(2)) == ([], ["a:1"])
    routes.load(table("rte|1|a:1", "rte|2|a:1"))
    routes.load(update)
    assert [routes.targets(1), routes.targets(1, 5), routes.targets(2)] == [["a:1"], ["b:1"], []]


def test_the_meid_map_outlives_a_new_table():
    routes = RouteTable("us:4560")
    routes.load("meid_map|start\nmme_ar|e2:38000|one two\nmeid_map|end|1\n")
    routes.load(table("mse|12040|-1|%meid") + "meid_map|start\nmme_del|two\nmeid_map|end|1\n")
    assert [routes.targets(12040, meid=meid) for meid in ("one", "two")] == [["e2:38000"], []]


words = st.sampled_from(
    [
        "newrt",
        "updatert",
        "meid_map",
        "start",
        "end",
        "rte",
        "mse",
        "del",
        "mme_ar",
        "mme_del",
        "%meid",
    ]
) | st.text("01-,;: #a\0²", max_size=5)


@given(st.lists(st.lists(words, max_size=5).map("|".join), max_size=12))
def test_no_text_spoils_the_next_good_table(lines):
    routes = RouteTable("us:4560")
    routes.load(table(*lines))
    assert all(":" in target for mtype in (0, 1) for target in routes.targets(mtype, meid="a"))
    routes.load(table("rte|1|a:1"))
    assert routes.targets(1) == ["a:1"]


def test_the_tables_cannot_grow_without_end(monkeypatch):
    monkeypatch.setattr("honor.ric.osc.rmr.routes.MAX_ENTRIES", 3)
    routes = loaded("mse|1|-1|%meid")

    def accepts(kind, record):
        (ack,) = routes.load(f"{kind}|start\n{record}\n{kind}|end\n")
        return ack.startswith("OK")

    assert not accepts("meid_map", "mme_ar|e2:1|a b c d")
    assert [accepts("meid_map", f"mme_ar|e2:1|{name}") for name in "abcda"] == [1, 1, 1, 0, 1]
    assert [accepts("updatert", f"mse|2|{sub_id}|a:1") for sub_id in range(3)] == [1, 1, 0]
    assert [routes.reaches(1, meid) for meid in "cd"] == [True, False]
