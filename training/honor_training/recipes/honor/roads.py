"""What training and the verdict need of a kind of road."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic

import numpy as np

from honor.policies.a3 import A3Settings
from honor.policies.model_file import Prices, Radio, RadioName
from honor.policies.q_network.scoring import Network
from honor.reports import Floats, Indices
from honor_training.datasets.dataset import Stretch
from honor_training.evaluation.qos import QosRule
from honor_training.recipes.honor.samples import Samples

QOS = slice(1, 3)
DOUBT = 3


class Roads(ABC, Generic[Stretch]):
    """Figures are episodes by four: handovers per UE and second, the two figures of `rule`, and the
    share of the reports about which replay knows too little to tell."""

    name: RadioName
    rule: QosRule
    relative_rule: QosRule
    """The same without the user's fixed limits."""
    survey_rows: int
    """So many reports or samples are enough to rank some policies."""
    pool_rows: int

    @abstractmethod
    def baseline(self, episodes: Sequence[Stretch]) -> Floats:
        """The logged policy's figures, as replay gives them."""

    @abstractmethod
    def correction(self, episodes: Sequence[Stretch], baseline: Floats) -> tuple[Floats, Floats]:
        """What was really measured of the logged policy, and what to add to any other's figures."""

    @abstractmethod
    def a3(self, episodes: Sequence[Stretch], settings: Sequence[A3Settings]) -> list[Floats]: ...

    @abstractmethod
    def threshold(self, episodes: Sequence[Stretch]) -> Floats: ...

    @abstractmethod
    def learned(
        self, episodes: Sequence[Stretch], network: Network, radio: Radio, care: float = 1
    ) -> Floats: ...

    @abstractmethod
    def survey(self, pool: Sequence[Stretch]) -> tuple[Radio, dict[str, Prices]]:
        """What the logs hold, with the prices to start from, and those that each stratum sets."""

    @abstractmethod
    def experience(
        self, pool: Sequence[Stretch], network: Network, radio: Radio, rng: np.random.Generator
    ) -> tuple[Samples, Indices, Floats]:
        """One round's samples, and the figures of those episodes that were driven as logged."""
