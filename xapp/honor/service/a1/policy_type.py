"""The A1 policy type: what an operator may change while the xApp runs."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from honor.cells import format_cell, parse_cell
from honor.documents import explain
from honor.errors import InputError
from honor.ric.settings import DEFAULT_POLICY_TYPE
from honor.service.schema import json_schema

MAX_CELLS = 4096
MAX_INSTANCES = 256
MAX_POLICY_BYTES = 256 << 10

PolicyT = TypeVar("PolicyT", bound=BaseModel)


def _spelled_alike(text: str) -> str:
    try:
        return format_cell(parse_cell(text))
    except InputError as error:
        raise ValueError(error) from error


CellName = Annotated[
    str,
    AfterValidator(_spelled_alike),
    Field(json_schema_extra={"pattern": "^[0-9a-fA-F]{6}-[0-9a-fA-F]{1,9}$"}),
]
Cap = Annotated[
    int | None,
    Field(
        ge=0,
        description="The most handovers on the whole road in any second. "
        "A swap is sent whole or not at all.",
    ),
]
Forbidden = Annotated[
    tuple[CellName, ...], Field(max_length=MAX_CELLS, description="Cells that take no new vehicle.")
]
Draining = Annotated[
    tuple[CellName, ...],
    Field(
        max_length=MAX_CELLS,
        description="Cells that take no new vehicle, "
        "and give up theirs to any usable cell with room.",
    ),
]
Care = Annotated[
    float | None,
    Field(
        ge=0.1,
        le=10,
        description="For the policy honor: from 0.1 to 10, where 1 is the model as trained. "
        "More care gives better delivery and more handovers.",
    ),
]
SteeredCells = Annotated[
    Annotated[tuple[CellName, ...], Field(max_length=MAX_CELLS)] | None,
    Field(description="Only the UEs on these cells are steered. Without a list, all cells are."),
]
Share = Annotated[float, Field(ge=0, le=1)]
UsableDb = Annotated[float, Field(ge=-50, le=50)]


class SteeringPolicy(BaseModel):
    """Steers HONOR while it runs. A key that is left out keeps the xApp's own setting."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    # The pattern rules out `package.module:Class`: A1 must not make the xApp import code.
    policy: str | None = Field(
        None, pattern="^[a-z][a-z0-9-]*$", max_length=64, description="A built-in policy's name."
    )
    decide_only: bool | None = Field(None, description="Decide and log, but send no control.")
    max_handovers_per_s: Cap = None
    forbidden_cells: Forbidden = ()
    draining_cells: Draining = ()
    care: Care = None
    steered_cells: SteeredCells = None
    steered_share: Share | None = Field(
        None, description="The share of the UEs to steer. The rest are a control group."
    )
    usable_db: UsableDb | None = Field(
        None, description="The least level of a cell that a UE is sent to, in dB."
    )
    guard: bool | None = Field(
        None, description="Hand cells to the A3 rule if their UEs bounce or their links fail."
    )


def parse_policy(text: str, policy_type: type[PolicyT]) -> PolicyT:
    if len(text) > MAX_POLICY_BYTES:
        raise InputError(f"the policy is longer than {MAX_POLICY_BYTES} bytes")
    try:
        return policy_type.model_validate_json(text)
    except ValidationError as error:
        raise InputError(explain(error)) from error


def combine(instances: Mapping[str, SteeringPolicy]) -> SteeringPolicy:
    """All instances at once, whatever their order: of two limits, the stricter holds."""
    if len(instances) > MAX_INSTANCES:
        raise InputError(f"there are more than {MAX_INSTANCES} policy instances")

    def given(key: str) -> dict[str, Any]:
        values = {name: getattr(instance, key) for name, instance in sorted(instances.items())}
        return {name: value for name, value in values.items() if value is not None}

    def agreed(key: str) -> Any:
        values = given(key)
        if len(set(values.values())) > 1:
            raise InputError(f"{key}: the instances disagree: {values}")
        return next(iter(values.values()), None)

    steered = [set(cells) for cells in given("steered_cells").values()]
    return SteeringPolicy.model_construct(
        steered_cells=tuple(sorted(set.intersection(*steered))) if steered else None,
        steered_share=min(given("steered_share").values(), default=None),
        usable_db=max(given("usable_db").values(), default=None),
        guard=max(given("guard").values(), default=None),
        policy=agreed("policy"),
        care=agreed("care"),
        decide_only=max(given("decide_only").values(), default=None),
        max_handovers_per_s=min(given("max_handovers_per_s").values(), default=None),
        forbidden_cells=tuple(sorted(set().union(*given("forbidden_cells").values()))),
        draining_cells=tuple(sorted(set().union(*given("draining_cells").values()))),
    )


def policy_type(type_id: int = DEFAULT_POLICY_TYPE) -> dict[str, Any]:
    """The body that creates the type: `PUT /A1-P/v2/policytypes/<id>`."""
    return {
        "name": "honor-steering",
        "description": "The policy, mode and limits of the HONOR handover xApp",
        "policy_type_id": type_id,
        "create_schema": json_schema(SteeringPolicy),
    }
