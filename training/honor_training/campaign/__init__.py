"""Campaigns: policies x densities x seeds, in process. See docs/campaigns.md."""

from honor.controller import drive
from honor_training.campaign.cluster import Cluster
from honor_training.campaign.plan import Campaign
from honor_training.campaign.pool import Executor, InProcess, Pool, RunFailed
from honor_training.campaign.results import Run
from honor_training.campaign.runner import Results, collect, evaluate
from honor_training.campaign.summary import Summary, summarise
from honor_training.campaign.sweeps import sweep
from honor_training.campaign.tables import markdown
from honor_training.estimates import Estimate

__all__ = [
    "Campaign",
    "Cluster",
    "Estimate",
    "Executor",
    "InProcess",
    "Pool",
    "Results",
    "Run",
    "RunFailed",
    "Summary",
    "collect",
    "drive",
    "evaluate",
    "markdown",
    "summarise",
    "sweep",
]
