"""`recorded` as a `Ran`."""

import math
from collections.abc import Callable

from honor.cells import SLOT_S, Road
from honor.errors import InputError
from honor.ran import Ran
from honor.reports import Quantity
from honor_sim.extensions import extension
from honor_sim.recorded.channels import Channels, read_channels
from honor_sim.recorded.scenario import Recorded
from honor_sim.rrc.nodes import PCI_COUNT, CellInfo, RrcNodes
from honor_sim.rrc.ran import SLOT_MS, Downlink, RrcRan
from honor_sim.spec import RunSpec

_TICK_MS = 10


def channels_of(spec: RunSpec) -> Channels:
    if not spec.channels:
        raise InputError("`recorded` needs --channels: traces, as `honor import` writes them")
    return read_channels(spec.channels)


def recorded_road(spec: RunSpec) -> Road:
    return Road(channels_of(spec).cells)


def prepare_recorded(scenario: Recorded, spec: RunSpec) -> Callable[[], Ran]:
    extension("_cellular", "recorded")
    channels = channels_of(spec)
    number = spec.seed % len(channels.drives)
    drive = channels.drives[number]
    measured = drive.measured()
    quantities = tuple(q for q in scenario.reports.quantities if q in measured)
    if not {Quantity.RSRP, Quantity.SINR}.intersection(quantities):
        raise InputError(
            f"--channels holds {', '.join(measured)} for UE {number + 1}, so it cannot report "
            f"{', '.join(scenario.reports.quantities)}: change reports.quantities"
        )
    nodes = RrcNodes(
        tuple(CellInfo(cell, i % PCI_COUNT, i) for i, cell in enumerate(channels.cells)),
        scenario.reports.model_copy(update={"quantities": quantities}),
    )
    stretches_ms = drive.stretches_ms()
    # The run lasts until the xApp has heard that the UE has left.
    slots = math.ceil((stretches_ms[-1][1] + _TICK_MS + scenario.reports.delay_ms) / SLOT_MS)
    if spec.duration_s is not None:
        slots = min(slots, round(spec.duration_s / SLOT_S))

    def start() -> Ran:
        downlink = Downlink(scenario.bandwidth_mhz * 1e6, math.inf, 0)
        ran = RrcRan(scenario, spec, nodes, slots, downlink, noise_db=0)
        samples = drive.samples(scenario.load)
        for stretch_ms in stretches_ms:
            first, stop = samples[:, 0].searchsorted(stretch_ms)
            ran.network.add_recorded_drive(number + 1, *stretch_ms, samples[first:stop])
        return ran

    return start
