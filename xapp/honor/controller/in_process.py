"""The xApp's loop without the wire."""

from collections.abc import Iterator

from honor.association import Association
from honor.controller.controller import Controller
from honor.controller.rules import Rules
from honor.controller.vetting import PolicyError
from honor.decision import Decision
from honor.errors import InputError
from honor.policy import Policy
from honor.ran import Ran
from honor.snapshot import SINR_FLOOR_DB, Snapshot


def campaign_controller(policy: Policy) -> Controller:
    """A paper's policy runs as the paper has it: with no guard, and free to choose any cell."""
    rules = Rules(guard=False, usable_db=SINR_FLOOR_DB) if policy.from_paper else Rules()
    return Controller(policy, rules)


def checked(decision: Decision, policy: Policy) -> Decision:
    """A measurement must not go on without its policy, as a live network must."""
    if isinstance(decision.error, PolicyError):
        raise InputError(f"policy {policy.spec or type(policy).__name__}: {decision.error}")
    if decision.error:
        raise decision.error
    return decision


def steer(ran: Ran, controller: Controller) -> Iterator[tuple[Snapshot, Decision]]:
    """Each Snapshot of a whole run, with what was decided on it."""
    association: Association = {}
    while (snapshot := ran.step(association)) is not None:
        decision = checked(controller.decide(snapshot), controller.policy)
        yield snapshot, decision
        association = decision.association


def drive(ran: Ran, policy: Policy) -> Iterator[Snapshot]:
    """The Snapshots of a whole run that `policy` steers."""
    return (snapshot for snapshot, _ in steer(ran, campaign_controller(policy)))
