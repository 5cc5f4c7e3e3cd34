"""Applies A1 policies, keeps their limits across a restart, and makes up for lost messages."""

import asyncio
import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json

from honor.errors import InputError
from honor.oam.alarms import Problems
from honor.rest import PlatformError
from honor.ric.interface import A1, PolicyChange, PolicyId, State
from honor.service.a1.policy_type import MAX_INSTANCES, SteeringPolicy, combine, parse_policy
from honor.service.a1.preference_type import TrafficSteeringPreference
from honor.service.policy_choice import Instructions
from honor.service.policy_switch import PolicySwitch
from honor.service.settings import XappSettings

AUDIT_INTERVAL_S = 2.0
READS_PER_S = 20
QUERY_AUDITS = 5
"""Where the policies cannot be read, they are asked for at every so many audits."""
MAX_REMEMBERED = 16 * MAX_INSTANCES
_LIMITS = ("max_handovers_per_s", "steered_cells", "steered_share", "usable_db")

log = logging.getLogger(__name__)


class _Stored(BaseModel):
    a1_policies: dict[str, SteeringPolicy] = {}
    a1_preferences: dict[str, TrafficSteeringPreference] = {}


@dataclass(frozen=True, eq=False)
class _Seen:
    """One change of a policy. Two that say the same are still two."""

    digest: bytes | None


class A1Handler:
    def __init__(self, settings: XappSettings, switch: PolicySwitch, problems: Problems) -> None:
        self._settings = settings
        self._switch = switch
        self._problems = problems
        self._unconfirmed: set[PolicyId] = set()
        """Restored policies that the mediator has not named again."""
        self._refusals: dict[PolicyId, str] = {}
        self._latest: dict[PolicyId, _Seen] = {}
        """The last change of each policy, whether it was taken or refused."""

    def state(self) -> State:
        now = self._switch.instructions
        stored = _Stored(a1_policies=dict(now.instances), a1_preferences=dict(now.preferences))
        return {"a1_policies": {}} | stored.model_dump(
            mode="json", by_alias=True, exclude_defaults=True
        )

    async def restore(self, state: bytes) -> None:
        stored, (own_type, preference_type) = (
            _Stored.model_validate_json(state),
            self._settings.a1_types,
        )
        restored: dict[PolicyId, BaseModel] = {
            **{PolicyId(own_type, n): self._limits_only(p) for n, p in stored.a1_policies.items()},
            **{PolicyId(preference_type, n): p for n, p in stored.a1_preferences.items()},
        }
        for policy, instance in restored.items():
            if policy not in self._latest and await self._apply(policy, instance) is None:
                self._unconfirmed |= {policy} - self._latest.keys()

    async def change(self, change: PolicyChange) -> str | None:
        """Returns why it was refused, if it was."""
        policy, text = change
        earlier = self._latest.pop(policy, None)
        seen = self._latest[policy] = _Seen(_digest(text))
        if len(self._latest) > MAX_REMEMBERED:
            del self._latest[next(iter(self._latest))]
        if earlier and earlier.digest == seen.digest and policy not in self._refusals:
            return None
        self._unconfirmed.discard(policy)
        own = policy.type == self._settings.a1_policy_type
        try:
            shape = SteeringPolicy if own else TrafficSteeringPreference
            refusal = await self._apply(policy, None if text is None else parse_policy(text, shape))
        except InputError as error:
            refusal = str(error)
        self._refusals.pop(policy, None)
        if refusal:
            self._refusals = dict([*self._refusals.items(), (policy, refusal)][-MAX_INSTANCES:])
        else:
            log.info("A1 policy %s: %s", self._name(policy), "deleted" if text is None else text)
        refused = {self._name(one): f"refused: {why}" for one, why in self._refusals.items()}
        self._problems.report_all("A1 policy", refused)
        return refusal

    async def audit(self, a1: A1) -> None:
        """The OSC's mediator sends a change once, to one xApp, even while it has no route."""
        unread = 0
        while True:
            before, restored, trouble = dict(self._latest), set(self._unconfirmed), None
            try:
                listed = await a1.policies()
            except PlatformError as error:
                listed, trouble = None, error
            self._problems.report("A1 mediator", trouble)
            unread = unread + 1 if listed is None else 0
            if listed is not None:
                await self._catch_up(a1, listed, before, restored)
            elif self._unconfirmed or unread % QUERY_AUDITS == 0:
                a1.ask_again()
            await asyncio.sleep(max(AUDIT_INTERVAL_S, len(listed or ()) / READS_PER_S))
            names = ", ".join(sorted(map(self._name, self._unconfirmed & restored)))
            problem = f"the A1 mediator has not confirmed {names}, whose limits hold meanwhile"
            self._problems.report("restored A1 policies", problem if names else None)

    async def _catch_up(
        self,
        a1: A1,
        listed: dict[PolicyId, str],
        before: dict[PolicyId, _Seen],
        restored: set[PolicyId],
    ) -> None:
        """Deletions come first, since a new policy may contradict one that has gone."""
        known = restored | {policy for policy, seen in before.items() if seen.digest}
        for policy in (*sorted(known - listed.keys()), *listed):
            change, latest = PolicyChange(policy, listed.get(policy)), self._latest.get(policy)
            # A message that came while the list was read may be newer than the list.
            is_news = latest is None or latest.digest != _digest(change.text)
            if is_news and latest is before.get(policy):
                a1.answer(change, await self.change(change))

    def _name(self, policy: PolicyId) -> str:
        own = policy.type == self._settings.a1_policy_type
        return policy.instance if own else f"{policy.instance} of type {policy.type}"

    def _limits_only(self, stored: SteeringPolicy) -> SteeringPolicy:
        """It may have been deleted meanwhile, so it loosens nothing that the settings say."""
        own = {key: getattr(self._settings, key) for key in _LIMITS}
        stricter = combine({"stored": stored, "own": SteeringPolicy.model_construct(**own)})
        given = {key: getattr(stricter, key) for key in _LIMITS if getattr(stored, key) is not None}
        # `true` would win over another instance that the mediator has confirmed.
        given |= {key: getattr(stored, key) or None for key in ("decide_only", "guard")}
        return stored.model_copy(update=given)

    async def _apply(self, policy: PolicyId, instance: BaseModel | None) -> str | None:
        field = "instances" if policy.type == self._settings.a1_policy_type else "preferences"

        def edit(before: Instructions) -> Instructions:
            after = {**getattr(before, field), policy.instance: instance}
            changed: dict[str, Any] = {field: {name: one for name, one in after.items() if one}}
            return replace(before, **changed)

        try:
            await self._switch.change(edit, forced=instance is None)
        except InputError as error:
            return str(error)
        return None


def _digest(text: str | None) -> bytes | None:
    """The mediator spells one body differently over RMR and over REST."""
    if text is None:
        return None
    with suppress(ValueError):
        text = json.dumps(from_json(text), sort_keys=True)
    return sha256(text.encode()).digest()
