"""From the settings, A1 and the promoted models to the one policy and set of rules in force."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from honor.cells import Road, parse_cell
from honor.controller import Rules
from honor.errors import InputError
from honor.policies import check_policy, make_policy, model_path
from honor.policies.model_file import load_model
from honor.policies.spec import parse
from honor.policy import Policy
from honor.service.a1.policy_type import MAX_INSTANCES, SteeringPolicy, combine
from honor.service.a1.preference_type import TrafficSteeringPreference
from honor.service.e2_nodes import Demands
from honor.service.models.folder import ModelFolder, Selection
from honor.service.settings import XappSettings

CARING_POLICY = "honor"


@dataclass(frozen=True, slots=True)
class Choice:
    spec: str
    model: Path | None = None

    @property
    def name(self) -> str:
        return parse(self.spec).name


@dataclass(frozen=True, slots=True)
class Loaded:
    choice: Choice
    road: Road | None
    policy: Policy | None
    """`None` until there is a road."""
    sha256: str | None

    def demands(self, *, controls: bool) -> Demands:
        return Demands(controls, self.choice.name, (self.policy or Policy).needs)

    def __str__(self) -> str:
        return self.choice.spec + (f" with the model {self.sha256[:12]}" if self.sha256 else "")


def load(choice: Choice, road: Road | None) -> Loaded:
    """Reads a model, so it runs off the event loop."""
    check_policy(choice.spec, choice.model)
    path = model_path(choice.spec, choice.model)
    sha256 = load_model(path).sha256 if path else None
    policy = make_policy(choice.spec, road, choice.model) if road else None
    return Loaded(choice, road, policy, sha256)


@dataclass(frozen=True)
class Instructions:
    """A1 stands above a promoted model, and that above the settings."""

    settings: XappSettings
    instances: Mapping[str, SteeringPolicy] = field(default_factory=dict)
    preferences: Mapping[str, TrafficSteeringPreference] = field(default_factory=dict)
    promoted: tuple[Choice, ...] = ()
    shadow: Choice | None = None

    def selected(self, folder: ModelFolder, selection: Selection) -> "Instructions":
        promoted = tuple(Choice(model.policy, folder.path(model)) for model in selection.promoted)
        model = selection.shadow
        shadow = Choice(model.policy, folder.path(model)) if model else None
        return replace(self, promoted=promoted, shadow=shadow)

    def check(self) -> None:
        """Refuse A1 policies that contradict each other or the road."""
        a1 = combine(self.instances)
        closed = set(a1.forbidden_cells).difference(self.settings.neighbour_cells)
        named = (*closed, *a1.draining_cells, *(a1.steered_cells or ()))
        if strangers := self.settings.off_the_road(named):
            raise InputError(f"{', '.join(strangers)} is not one of the road's cells")
        if a1.care is not None and (name := self.choices()[0].name) != CARING_POLICY:
            raise InputError(f"care: only {CARING_POLICY} takes it, not {name}")
        if len(self.preferences) > MAX_INSTANCES:
            raise InputError(f"there are more than {MAX_INSTANCES} preferences")
        for preference in self.preferences.values():
            preference.check(self.settings.slices, set(self.settings.a1_5qis))

    def rules(self) -> Rules:
        own, a1 = self.settings, combine(self.instances)

        def chosen(key: str) -> Any:
            return getattr(own if getattr(a1, key) is None else a1, key)

        steered = chosen("steered_cells")
        return Rules(
            decide_only=chosen("decide_only"),
            max_handovers_per_s=chosen("max_handovers_per_s"),
            steered_cells=None if steered is None else frozenset(map(parse_cell, steered)),
            steered_share=chosen("steered_share"),
            usable_db=chosen("usable_db"),
            guard=chosen("guard"),
            forbidden=frozenset(map(parse_cell, own.forbidden_cells + a1.forbidden_cells)),
            draining=frozenset(map(parse_cell, own.draining_cells + a1.draining_cells)),
        )

    def choices(self) -> list[Choice]:
        """The policy that should steer, then those that steered before it was promoted."""
        a1 = combine(self.instances)
        known = [*reversed(self.promoted), Choice(self.settings.policy, self.settings.model)]
        if a1.policy:
            known = [choice for choice in known if choice.name == a1.policy] or [Choice(a1.policy)]
        return [self.cared(choice) for choice in known]

    def cared(self, choice: Choice) -> Choice:
        """With the operator's `care`, and the settings' other options for this policy."""
        own, spec = parse(self.settings.policy), parse(choice.spec)
        options = dict(own.settings) if own.name == spec.name else {}
        if choice.model and choice.model != self.settings.model:
            options.pop("model", None)
        care = combine(self.instances).care or self.settings.care
        if care is not None and spec.name == CARING_POLICY:
            options["care"] = repr(care)
        return Choice(str(replace(spec, settings=options)), choice.model)
