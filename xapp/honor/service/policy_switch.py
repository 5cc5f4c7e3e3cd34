"""Changes the policy, its model and its rules between two slots, or not at all."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from honor.cells import Road, format_cell
from honor.errors import InputError
from honor.oam.alarms import Problems
from honor.ric.interface import Ric
from honor.service.e2_nodes import Demands, E2Nodes
from honor.service.models.folder import ModelFolder, Receipt, Selection
from honor.service.policy_choice import CARING_POLICY, Choice, Instructions, Loaded, load
from honor.service.recording import Recording
from honor.service.settings import XappSettings
from honor.service.steering import Steering

FOLDER_INTERVAL_S = 0.5

log = logging.getLogger(__name__)


class PolicySwitch:
    def __init__(
        self,
        settings: XappSettings,
        ric: Ric,
        nodes: E2Nodes,
        steering: Steering,
        recording: Recording,
        problems: Problems,
    ) -> None:
        self.instructions = Instructions(settings)
        self.live: Loaded | None = None
        self.shadow: Loaded | None = None
        self._settings = settings
        self._ric = ric
        self._steering = steering
        self._nodes = nodes
        self._recording = recording
        self._problems = problems
        self._folder = ModelFolder(settings.models_dir) if settings.models_dir else None
        self._selection: Selection | None = None
        self._lock = asyncio.Lock()
        self._tried_road: Road | None = None

    async def start(self) -> None:
        """Settings that cannot work are an error now, whatever model was promoted over them."""
        own = Choice(self._settings.policy, self._settings.model)
        if self._settings.care is not None and own.name != CARING_POLICY:
            raise InputError(f"care: only {CARING_POLICY} takes it, not {own.name}")
        self._tried_road = self._nodes.road
        self._install(
            self.instructions,
            await asyncio.to_thread(load, self.instructions.cared(own), self._nodes.road),
        )
        if self._folder:
            await self._take_selection(self._folder)

    async def change(
        self, edit: Callable[[Instructions], Instructions], *, forced: bool = False
    ) -> None:
        """Raises `InputError`, and then nothing has changed. A deletion is `forced` through."""
        async with self._lock:
            instructions = edit(self.instructions)
            if not forced:
                instructions.check()
            wanted = instructions.choices()[0]
            if wanted == self.instructions.choices()[0]:
                self._install(instructions, self.live)
            elif forced:
                await self._install_first_that_loads(instructions)
            else:
                self._install(instructions, await self._fit(wanted, self.live))
                self._problems.report("policy", None)

    async def follow_nodes(self) -> None:
        """Nodes have come or gone. A road that has grown needs its policy made anew."""
        async with self._lock:
            if (road := self._nodes.road) != self._tried_road:  # It may grow again meanwhile.
                await self._install_first_that_loads(self.instructions)
                self._tried_road = road
                await self._load_shadow(self.instructions.shadow)
            self._review()

    async def watch_models(self) -> None:
        while self._folder:
            await asyncio.sleep(FOLDER_INTERVAL_S)
            await self._take_selection(self._folder)

    async def _fit(self, choice: Choice, current: Loaded | None) -> Loaded:
        """Load a policy that the steered nodes can feed."""
        if current and (current.choice, current.road) == (choice, self._nodes.road):
            return current
        loaded = await asyncio.to_thread(load, choice, self._nodes.road)
        demands = loaded.demands(controls=False)
        # Nodes that connect later are refused by name. Those that we steer must not be lost.
        for node in self._nodes.owners.values() if loaded.road == self._tried_road else ():
            if refusal := self._nodes.refusal(node, demands):
                raise InputError(f"node {node.name}: {refusal}")
        return loaded

    async def _install_first_that_loads(self, instructions: Instructions) -> str | None:
        """Returns why the first choice was passed over, if it was."""
        refusal = None
        loaded = self.live if self.live and self.live.road == self._nodes.road else None
        for choice in instructions.choices():
            try:
                loaded = await self._fit(choice, self.live)
                break
            except InputError as error:
                refusal = refusal or str(error)
        self._install(instructions, loaded)
        instead = f"{loaded} steers instead" if loaded else "nothing is steered"
        self._problems.report("policy", refusal and f"{refusal}; {instead}")
        return refusal

    async def _take_selection(self, folder: ModelFolder) -> None:
        try:
            selection = await asyncio.to_thread(folder.selection)
            if selection != self._selection:
                self._selection = selection
                async with self._lock:
                    instructions = self.instructions.selected(folder, selection)
                    receipt = Receipt(
                        revision=selection.revision,
                        promoted_refusal=await self._install_first_that_loads(instructions),
                        shadow_refusal=await self._load_shadow(instructions.shadow),
                        steering=str(self.live or "no policy"),
                        record_dir=self._recording.folder,
                    )
                await asyncio.to_thread(folder.answer, receipt)
                self._problems.report("models_dir", None)
        except InputError as error:
            self._selection = None
            self._problems.report("models_dir", error)

    async def _load_shadow(self, choice: Choice | None) -> str | None:
        refusal = None
        try:
            self.shadow = (
                await self._fit(self.instructions.cared(choice), self.shadow) if choice else None
            )
        except InputError as error:
            self.shadow, refusal = None, str(error)
        self._steering.shadow_with(self.shadow.policy if self.shadow else None)
        self._problems.report("shadow model", refusal)
        return refusal

    def _install(self, instructions: Instructions, loaded: Loaded | None) -> None:
        if loaded and str(loaded) != str(self.live):
            log.info("The policy is now %s", loaded)
        self.instructions, self.live = instructions, loaded
        road = loaded.road if loaded else self._nodes.road
        self._steering.steer_with(loaded.policy if loaded else None, road)
        self._review()
        if road:
            self._recording.follow(road, loaded, steers=not instructions.rules().decide_only)

    def _review(self) -> None:
        nodes, rules = self._nodes, self.instructions.rules()
        controls = not rules.decide_only
        if nodes.review(self.live.demands(controls=controls) if self.live else Demands(controls)):
            self._ric.subscribe(nodes.requests)
            refused = {name: f"not steered: {reason}" for name, reason in nodes.refused.items()}
            self._problems.report_all("node", refused)
        beyond = ", ".join(map(format_cell, sorted(nodes.unaddressable)))
        problem = f"the nodes' controls cannot name {beyond}, so no vehicle is sent there"
        self._problems.report("unaddressable cells", problem if beyond else None)
        absent = ", ".join(map(format_cell, nodes.cells_on_no_node))
        problem = f"no node has {absent}: `honor doctor` lists the nodes' cells"
        self._problems.report("cells", problem if absent else None)
        for topic, named in (
            ("closed cells", rules.forbidden | rules.draining),
            ("steered cells", rules.steered_cells or frozenset()),
        ):
            unknown = sorted(named.difference(nodes.cells, nodes.neighbours)) if nodes.cells else []
            strangers = ", ".join(map(format_cell, unknown))
            self._problems.report(topic, f"no node has {strangers}" if strangers else None)
        forbidden = rules.forbidden | nodes.unaddressable
        self._steering.preferred.follow(self.instructions.preferences)
        self._steering.rule(replace(rules, forbidden=forbidden, neighbours=nodes.neighbours))
