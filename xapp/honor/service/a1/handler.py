"""Applies A1 policies, and keeps their limits across a restart."""

import asyncio
import logging
from dataclasses import replace

from pydantic import BaseModel

from honor.errors import InputError
from honor.oam.alarms import Problems
from honor.rest import PlatformError
from honor.ric.interface import A1, PolicyChange, State
from honor.service.a1.policy_type import MAX_INSTANCES, SteeringPolicy, combine, parse_policy
from honor.service.policy_choice import Instructions
from honor.service.policy_switch import PolicySwitch
from honor.service.settings import XappSettings

QUERY_INTERVAL_S = 2.0
AUDIT_ROUNDS = 15
_LIMITS = ("max_handovers_per_s", "steered_cells", "steered_share", "usable_db")

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    a1_policies: dict[str, SteeringPolicy] = {}


class A1Handler:
    def __init__(self, settings: XappSettings, switch: PolicySwitch, problems: Problems) -> None:
        self._settings = settings
        self._switch = switch
        self._problems = problems
        self._unconfirmed: set[str] = set()
        """Restored instances that the mediator has not sent again."""
        self._refusals: dict[str, str] = {}
        self._met: set[str] | None = set()
        """The instances that the mediator named before the stored ones could be read."""

    def state(self) -> State:
        policies = {
            name: instance.model_dump(mode="json", exclude_defaults=True)
            for name, instance in self._switch.instructions.instances.items()
        }
        return {"a1_policies": policies}

    async def restore(self, state: bytes) -> None:
        for name, instance in _Stored.model_validate_json(state).a1_policies.items():
            met = name in (self._met or ())
            if not met and await self._apply(name, self._limits_only(instance)) is None:
                self._unconfirmed.add(name)
        self._met = None

    async def change(self, change: PolicyChange) -> str | None:
        """Returns why it was refused, if it was."""
        name, text = change
        if self._met is not None and len(self._met) < 4 * MAX_INSTANCES:
            self._met.add(name)
        self._unconfirmed.discard(name)
        try:
            refusal = await self._apply(name, None if text is None else parse_policy(text))
        except InputError as error:
            refusal = str(error)
        self._refusals.pop(name, None)
        if refusal:
            self._refusals = dict([*self._refusals.items(), (name, refusal)][-MAX_INSTANCES:])
        else:
            log.info("A1 policy %s: %s", name, "deleted" if text is None else text)
        refused = {name: f"refused: {reason}" for name, reason in self._refusals.items()}
        self._problems.report_all("A1 policy", refused)
        return refusal

    async def confirm_restored(self, a1: A1) -> None:
        while True:
            await asyncio.sleep(QUERY_INTERVAL_S)
            if names := ", ".join(sorted(self._unconfirmed)):
                a1.ask_again()
            problem = f"the A1 mediator has not confirmed {names}, whose limits hold meanwhile"
            self._problems.report("restored A1 policies", problem if names else None)

    async def notice_deletions(self, a1: A1) -> None:
        while True:
            known = dict(self._switch.instructions.instances)
            try:
                listed = await a1.instances() if known else None
            except PlatformError as error:
                self._problems.report("A1 mediator", error)
            else:
                self._problems.report("A1 mediator", None)
                for name in () if listed is None else known.keys() - listed:
                    if self._switch.instructions.instances.get(name) is known[name]:
                        log.warning("The A1 policy %s was deleted without our knowledge", name)
                        await self._apply(name, None)
                        self._unconfirmed.discard(name)
            for _ in range(AUDIT_ROUNDS):
                await asyncio.sleep(QUERY_INTERVAL_S)
                if self._unconfirmed:
                    break

    def _limits_only(self, stored: SteeringPolicy) -> SteeringPolicy:
        """It may have been deleted meanwhile, so it loosens nothing that the settings say."""
        own = {key: getattr(self._settings, key) for key in _LIMITS}
        stricter = combine({"stored": stored, "own": SteeringPolicy.model_construct(**own)})
        given = {key: getattr(stricter, key) for key in _LIMITS if getattr(stored, key) is not None}
        # `true` would win over another instance that the mediator has confirmed.
        given |= {key: getattr(stored, key) or None for key in ("decide_only", "guard")}
        return stored.model_copy(update=given)

    async def _apply(self, name: str, instance: SteeringPolicy | None) -> str | None:
        def edit(before: Instructions) -> Instructions:
            others = {key: one for key, one in before.instances.items() if key != name}
            return replace(before, instances=others | ({name: instance} if instance else {}))

        try:
            await self._switch.change(edit, forced=instance is None)
        except InputError as error:
            return str(error)
        return None
