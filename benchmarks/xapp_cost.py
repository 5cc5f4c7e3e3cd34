"""CPU time from a slot's first indication to its last control, beside the usual Python xApp.

Each xApp is a process of its own, and is replayed the highway run that its own policy steered.
They take turns slot by slot, with a pause between, so that none runs on warm caches.
"""

import argparse
import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from feeder import cpu_s, feeding, our_xapp, process

from honor.association import association_of, changes
from honor.controller import campaign_controller, drive
from honor.e2.dialects import open_dialect
from honor.e2.e2ap.messages import RequestId, SubscriptionRequest
from honor.policies import make_policy
from honor.policies.model_file import SHIPPED, load_model
from honor_sim import RunSpec, open_ran, road_of
from honor_training.recipes.export import load_weights
from honor_training.recipes.paper.network import PaperNetwork

# isort: split
from scripted_ric import FIRST_SLOT, info_of
from support import free_port

HERE = Path(__file__).parent
STAGES = ("reports", "decision", "controls")
PAUSE_S = 0.01


def recorded(spec, policy):
    ran = open_ran(spec)
    snapshots = list(drive(ran, make_policy(policy, ran.road, None)))
    ran.close()
    return snapshots


@asynccontextmanager
async def usual_xapp(feeder, osc_python):
    for instance, (name, node) in enumerate(feeder.nodes.items(), 1):
        (asked,) = open_dialect(info_of(name, node)).subscriptions(list(feeder.names))
        ids = RequestId(123, instance), asked.function
        reporting = node.subscribe(SubscriptionRequest(*ids, asked.trigger, asked.actions))[1]
        feeder.subscriptions[f"rest-{instance}"] = name, {}, reporting
    network, port = PaperNetwork(10, 16), free_port()
    load_weights(network, load_model(SHIPPED["honor-paper"]))
    feeder.xapp_address = f"127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        weights, routes = Path(folder, "weights"), Path(folder, "routes")
        torch.save(network.state_dict(), weights)
        routes.write_text(f"newrt|start\nrte|12040|{feeder.rmr.source}\nnewrt|end\n")
        transport = "ricxappframe" if osc_python else "builtin"
        command = osc_python or sys.executable, HERE / "usual_xapp.py"
        async with process([*command, port, weights, transport, routes]) as xapp:
            while xapp.returncode is None:
                try:
                    await feeder.connect()
                    break
                except ConnectionError:
                    await asyncio.sleep(0.1)
            await asyncio.sleep(1)  # librmr listens before it has read its routes.
            yield xapp


class Contender:
    def __init__(self, name, feeder, xapp, snapshots):
        self.name, self.xapp, self._feeder = name, xapp, feeder
        self.costs_ms, self.controls, self.differing = [], 0, 0
        self._pairs = list(pairwise(snapshots))

    def encode(self):
        feeder = self._feeder
        self.slots = [
            [
                feeder.frame(cell, pdu)
                for cell, reporting in feeder.reportings.items()
                for pdu in reporting.indications((FIRST_SLOT + now.slot) * 100, now.vehicles)
            ]
            for now, _ in self._pairs
        ]

    async def play(self, index):
        start_s = cpu_s(self.xapp.pid)
        self._feeder.write(self.slots[index])
        await self._feeder.finish_slot()
        await asyncio.sleep(PAUSE_S)
        self.costs_ms.append((cpu_s(self.xapp.pid) - start_s) * 1000)
        moves = {command.vehicle: command.cells for *_, command in self._feeder.take_controls()}
        now, then = map(association_of, self._pairs[index])
        made = {v: cells for v, cells in changes(now, then).items() if v in now}
        self.controls += len(moves)
        self.differing += {v: cells for v, cells in moves.items() if v in then} != made


async def main(options):
    spec = RunSpec(density=options.density, seed=1000, duration_s=options.duration)
    runs = {policy: recorded(spec, policy) for policy in ("honor-paper", "honor")}
    cells, contenders = road_of(spec).cells, []
    async with AsyncExitStack() as stack:
        feeder = await stack.enter_async_context(feeding(cells, named=True))
        xapp = await stack.enter_async_context(usual_xapp(feeder, options.osc_python))
        name = "usual, on RMRXapp" if options.osc_python else "usual, on our RMR"
        contenders.append(Contender(name, feeder, xapp, runs["honor-paper"]))
        for policy, snapshots in runs.items():
            feeder = await stack.enter_async_context(feeding(cells))
            rules = campaign_controller(make_policy(policy, road_of(spec))).rules
            settings = {"capacity": road_of(spec).capacity, "guard": rules.guard}
            settings["usable_db"] = rules.usable_db
            timed = [sys.executable, HERE / "stages.py", "xapp"]
            started = our_xapp(feeder, timed, policy=policy, log_level="warning", **settings)
            xapp = await stack.enter_async_context(started)
            contenders.append(Contender(f"ours, {policy}", feeder, xapp, snapshots))
        for contender in contenders:
            contender.encode()
        for index in range(slots := len(contenders[0].slots)):
            for contender in contenders:
                await contender.play(index)
    vehicles = np.mean([len(snapshot.vehicles) for snapshot in runs["honor"]])
    print(f"{slots} slots, 10 RSUs, {vehicles:.1f} vehicles on average. CPU ms for a slot:\n")
    print(
        "| xApp | p50 | p99 | Mean | Share of the usual | Reports | Decision | Controls "
        "| RMR and the rest | Controls sent | Slots decided otherwise than in the run |"
    )
    print("|---" * 11 + "|")
    for one in contenders:
        mean_ms = np.mean(one.costs_ms)
        stages_ms = [one.xapp.result.get(stage, 0) / slots * 1000 for stage in STAGES]
        share = mean_ms / np.mean(contenders[0].costs_ms)
        figures = *np.percentile(one.costs_ms, [50, 99]), mean_ms, share, *stages_ms
        shown = " | ".join(f"{x:.2f}" for x in (*figures, mean_ms - sum(stages_ms)))
        print(f"| {one.name} | {shown} | {one.controls} | {one.differing} |")
    for one in contenders[1:]:
        network_ms = one.xapp.result.get("network", 0) / slots * 1000
        print(f"Of the decision of {one.name}, the bare network takes {network_ms:.2f} ms.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--osc-python", help="a Python with librmr, the extra `osc` and torch")
    parser.add_argument("--density", type=float, default=0.4)
    parser.add_argument("--duration", type=float, help="seconds of the run; by default all")
    asyncio.run(main(parser.parse_args()))
