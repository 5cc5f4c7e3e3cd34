from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from honor.cells import format_cell
from honor.events import Event, EventKind
from honor.oam.mobility_metrics import MobilityMetrics
from honor.snapshot import Snapshot
from scripted_ric import A, B, car, get, running


def samples(text):
    return {
        (sample.name, sample.labels.get("source"), sample.labels.get("target")): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_a_running_xapp_serves_the_road_and_its_pairs_but_no_failures_from_kpm(ric):
    async with running(ric) as xapp:
        for cell in (A, B, A):
            await ric.step(car(1, cell))
        served = samples((await get(xapp, "/metrics"))[1])
    assert served["honor_road_handovers_tried_total", None, None] == 2
    assert served["honor_pair_ping_pongs_total", format_cell(B), format_cell(A)] == 1
    assert ("honor_road_failures_total", None, None) not in served


def test_pairs_past_the_limit_share_one_label_and_nothing_is_lost():
    registry, metrics = CollectorRegistry(), MobilityMetrics(0.1, max_pairs=4)
    registry.register(metrics)
    for ue in range(50):
        lost = Event(EventKind.LINK_FAILURE, ue, (ue,), age_s=0.05)
        back = Event(EventKind.REESTABLISHMENT, ue, target=(ue + 1,))
        metrics.add(Snapshot(ue, (), (), events=(lost, back), lists_all=False))
    served = samples(generate_latest(registry).decode())
    late = {key[1:]: n for key, n in served.items() if key[0] == "honor_pair_too_late_total"}
    assert len(late) == 5 and late["other", "other"] == 48
    assert served["honor_road_too_late_total", None, None] == sum(late.values()) == 50
    assert served["honor_pair_link_failures_total", format_cell(0), "none"] == 1
