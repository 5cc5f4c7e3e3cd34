import pytest

from honor.ric.osc import subscriptions
from honor.service import pilot, platform
from honor.service.a1 import handler as a1_handler
from scripted_ric import started


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """The loops poll faster than in service, so that waiting for them takes no time."""
    monkeypatch.setattr(platform, "POLL_INTERVAL_S", 0.05)
    monkeypatch.setattr(platform, "TICK_S", 0.01)
    monkeypatch.setattr(pilot, "SHELF_INTERVAL_S", 0.02)
    monkeypatch.setattr(a1_handler, "QUERY_INTERVAL_S", 0.05)
    monkeypatch.setattr(subscriptions, "FIRST_RETRY_S", 0.02)


@pytest.fixture
async def ric():
    async with started() as ric:
        yield ric
