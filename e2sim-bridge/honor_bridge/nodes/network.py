"""The E2 nodes of one road: they report its Snapshots, and turn controls into its Associations."""

from collections import defaultdict

from honor.association import Association, association_of
from honor.cells import Cell, Road
from honor.e2.e2ap.messages import CONTROL_FAILED_TO_EXECUTE, Cause, ControlRequest
from honor.e2.node import Command, Node
from honor.reports import Report
from honor.snapshot import Snapshot
from honor_bridge.nodes.agent import Agent, WireCounts
from honor_bridge.nodes.controls import Order, Refusal, settle

MAX_HELD_CONTROLS = 4096
_OVERLOAD = Cause("misc", "control-processing-overload")


class Network:
    """A slot is `take_controls`, the simulator's step, `answer` and `report`."""

    def __init__(self, road: Road) -> None:
        self.road = road
        self.period_ms = round(road.slot_s * 1000)
        self.counts = WireCounts()
        self.agents = self._make_agents()
        self._current: Association = {}
        self._ended = False
        self._held: list[tuple[Agent, ControlRequest, Command]] = []
        self._taken: list[tuple[Agent, ControlRequest, Refusal | None]] = []

    def _make_agents(self) -> list[Agent]:
        clusters = self.road.cluster_size > 1
        nodes = (Node((c,), clusters=clusters, period_ms=self.period_ms) for c in self.road.cells)
        return [Agent(node, self.counts, self._hold) for node in nodes]

    @property
    def reporters(self) -> list[Agent]:
        """The nodes that an xApp has to subscribe to."""
        return self.agents

    def is_served(self, agent: Agent) -> bool:
        """Whether it has every subscription that steering takes."""
        return bool(agent.subscriptions)

    def awaits_controls(self, snapshot: Snapshot) -> bool:
        """Whether an xApp can have learnt anything from this Snapshot."""
        return True

    def stand_by(self) -> None:
        """Called every second while there is no traffic."""

    def close(self) -> None:
        """Give back what it holds beside memory."""

    def take_controls(self) -> Association:
        """The moves of the controls that came since the last call, checked together."""
        held, self._held = self._held, []
        orders = [Order(agent.node.cells, command) for agent, _, command in held]
        moves, refusals = settle(self.road, self._current, orders)
        self._taken += [(a, c, refusal) for (a, c, _), refusal in zip(held, refusals, strict=True)]
        return moves

    def answer(self, not_made: str | None = None) -> None:
        """`not_made` says why the simulator took none of the moves."""
        taken, self._taken = self._taken, []
        for agent, control, refusal in taken:
            if refusal:
                agent.refuse(control, *refusal)
            elif not_made is not None:
                agent.refuse(control, CONTROL_FAILED_TO_EXECUTE, not_made)
            else:
                agent.acknowledge(control)

    def report(self, time_ms: int, snapshot: Snapshot) -> None:
        self._current = association_of(snapshot)
        served: defaultdict[Cell, list[Report]] = defaultdict(list)
        for report in snapshot.reports:
            served[report.serving[0]].append(report)
        reporting = set(snapshot.cells)
        for cell, agent in zip(self.road.cells, self.agents, strict=True):
            if cell in reporting:
                agent.report(time_ms, served[cell])

    def end(self) -> None:
        """The traffic is over. With no step to wait for, a control is refused as it comes."""
        self._current, self._ended = {}, True
        self._refuse_held()

    def _refuse_held(self) -> None:
        self.take_controls()
        self.answer()

    def _hold(self, agent: Agent, control: ControlRequest, command: Command) -> None:
        if len(self._held) < MAX_HELD_CONTROLS:
            self._held.append((agent, control, command))
        else:
            agent.refuse(control, _OVERLOAD, f"over {MAX_HELD_CONTROLS} controls came in one slot")
        if self._ended:
            self._refuse_held()
