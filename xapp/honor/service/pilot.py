"""Changes the policy, its model and its rules between two slots, or not at all."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from honor.cells import Road, format_cell
from honor.errors import InputError
from honor.oam.alarms import Problems
from honor.service.e2_nodes import Demands
from honor.service.models.folder import Receipt, Selection, Shelf
from honor.service.orders import CARING_POLICY, Choice, Loaded, Orders, load
from honor.service.recording import Recording
from honor.service.settings import Settings
from honor.service.steering import Steering

SHELF_INTERVAL_S = 0.5

log = logging.getLogger(__name__)


class Pilot:
    def __init__(
        self, settings: Settings, steering: Steering, recording: Recording, problems: Problems
    ) -> None:
        self.orders = Orders(settings)
        self.live: Loaded | None = None
        self.shadow: Loaded | None = None
        self._settings = settings
        self._steering = steering
        self._roster = steering.roster
        self._recording = recording
        self._problems = problems
        self._shelf = Shelf(settings.models_dir) if settings.models_dir else None
        self._selection: Selection | None = None
        self._lock = asyncio.Lock()
        self._tried_road: Road | None = None

    async def start(self) -> None:
        """Settings that cannot work are an error now, whatever model was promoted over them."""
        own = Choice(self._settings.policy, self._settings.model)
        if self._settings.care is not None and own.name != CARING_POLICY:
            raise InputError(f"care: only {CARING_POLICY} takes it, not {own.name}")
        self._tried_road = self._roster.road
        self._install(
            self.orders, await asyncio.to_thread(load, self.orders.cared(own), self._roster.road)
        )
        if self._shelf:
            await self._take_selection(self._shelf)

    async def change(self, edit: Callable[[Orders], Orders], *, forced: bool = False) -> None:
        """Raises `InputError`, and then nothing has changed. A deletion is `forced` through."""
        async with self._lock:
            orders = edit(self.orders)
            if not forced:
                orders.check()
            wanted = orders.choices()[0]
            if wanted == self.orders.choices()[0]:
                self._install(orders, self.live)
            elif forced:
                await self._install_first_that_loads(orders)
            else:
                self._install(orders, await self._fit(wanted, self.live))
                self._problems.report("policy", None)

    async def follow_roster(self) -> None:
        """Nodes have come or gone. A road that has grown needs its policy made anew."""
        async with self._lock:
            if self._roster.road != self._tried_road:
                await self._install_first_that_loads(self.orders)
                self._tried_road = self._roster.road
                await self._load_shadow(self.orders.shadow)
            self._review()

    async def watch_shelf(self) -> None:
        while self._shelf:
            await asyncio.sleep(SHELF_INTERVAL_S)
            await self._take_selection(self._shelf)

    async def _fit(self, choice: Choice, current: Loaded | None) -> Loaded:
        """Load a policy that the steered nodes can feed."""
        if current and (current.choice, current.road) == (choice, self._roster.road):
            return current
        loaded = await asyncio.to_thread(load, choice, self._roster.road)
        demands = loaded.demands(controls=False)
        # Nodes that connect later are refused by name. Those that we steer must not be lost.
        for node in self._roster.owners.values() if loaded.road == self._tried_road else ():
            if refusal := self._roster.refusal(node, demands):
                raise InputError(f"node {node.name}: {refusal}")
        return loaded

    async def _install_first_that_loads(self, orders: Orders) -> str | None:
        """Returns why the first choice was passed over, if it was."""
        refusal = None
        loaded = self.live if self.live and self.live.road == self._roster.road else None
        for choice in orders.choices():
            try:
                loaded = await self._fit(choice, self.live)
                break
            except InputError as error:
                refusal = refusal or str(error)
        self._install(orders, loaded)
        instead = f"{loaded} steers instead" if loaded else "nothing is steered"
        self._problems.report("policy", refusal and f"{refusal}; {instead}")
        return refusal

    async def _take_selection(self, shelf: Shelf) -> None:
        try:
            selection = await asyncio.to_thread(shelf.selection)
            if selection != self._selection:
                self._selection = selection
                async with self._lock:
                    orders = self.orders.selected(shelf, selection)
                    receipt = Receipt(
                        revision=selection.revision,
                        promoted_refusal=await self._install_first_that_loads(orders),
                        shadow_refusal=await self._load_shadow(orders.shadow),
                        steering=str(self.live or "no policy"),
                    )
                await asyncio.to_thread(shelf.answer, receipt)
                self._problems.report("models_dir", None)
        except InputError as error:
            self._selection = None
            self._problems.report("models_dir", error)

    async def _load_shadow(self, choice: Choice | None) -> str | None:
        refusal = None
        try:
            self.shadow = (
                await self._fit(self.orders.cared(choice), self.shadow) if choice else None
            )
        except InputError as error:
            self.shadow, refusal = None, str(error)
        self._steering.shadow_with(self.shadow.policy if self.shadow else None)
        self._problems.report("shadow model", refusal)
        return refusal

    def _install(self, orders: Orders, loaded: Loaded | None) -> None:
        if loaded and str(loaded) != str(self.live):
            log.info("The policy is now %s", loaded)
        self.orders, self.live = orders, loaded
        road = loaded.road if loaded else self._roster.road
        self._steering.steer_with(loaded.policy if loaded else None, road)
        self._review()
        if road:
            steers = loaded and not self._steering.rules.decide_only
            self._recording.follow(road, loaded if steers else None)

    def _review(self) -> None:
        roster, rules = self._roster, self.orders.rules()
        controls = not rules.decide_only
        if roster.review(self.live.demands(controls=controls) if self.live else Demands(controls)):
            self._steering.subscriptions.want(roster.requests)
            refused = {name: f"not steered: {reason}" for name, reason in roster.refused.items()}
            self._problems.report_all("node", refused)
        beyond = ", ".join(map(format_cell, sorted(roster.unaddressable)))
        problem = f"the nodes' controls cannot name {beyond}, so no vehicle is sent there"
        self._problems.report("unaddressable cells", problem if beyond else None)
        unknown = (rules.forbidden | rules.draining).difference(roster.cells)
        strangers = ", ".join(map(format_cell, sorted(unknown))) if roster.cells else ""
        self._problems.report("closed cells", f"no node has {strangers}" if strangers else None)
        self._steering.rule(replace(rules, forbidden=rules.forbidden | roster.unaddressable))
