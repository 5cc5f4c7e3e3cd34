import pytest

from honor.ric.osc import a1, deletions, subscriber
from honor.ric.osc import ric as osc_ric
from honor.service import discovery, policy_switch
from honor.service.a1 import handler as a1_handler
from scripted_ric import started


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """The loops poll faster than in service, so that waiting for them takes no time."""
    monkeypatch.setattr(osc_ric, "POLL_INTERVAL_S", 0.05)
    monkeypatch.setattr(discovery, "POLL_INTERVAL_S", 0.05)
    monkeypatch.setattr(subscriber, "TICK_S", 0.01)
    monkeypatch.setattr(policy_switch, "FOLDER_INTERVAL_S", 0.02)
    monkeypatch.setattr(a1, "QUERY_INTERVAL_S", 0.05)
    monkeypatch.setattr(a1_handler, "AUDIT_INTERVAL_S", 0.05)
    monkeypatch.setattr(deletions, "FIRST_RETRY_S", 0.02)


@pytest.fixture
async def ric():
    async with started() as ric:
        yield ric
