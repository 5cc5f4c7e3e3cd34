"""What one run of the test bed is told, and the combinations that it refuses."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from honor.e2 import e42
from honor.e2.transport.sctp import require_sctp
from honor.errors import InputError
from honor.policies import make_policy
from honor.service.config import load_settings
from honor.sources.entries import Stack
from honor_bridge.address import parse_address
from honor_bridge.settings import E2AP_REQUIRED, LOCK_STEP, Platform
from honor_sim import RunSpec, road_of
from honor_sim.rrc.settings import RrcScenario
from honor_sim.scenario_file import load_scenario

_OWN_SETTINGS = {
    "policy": "from --policy",
    "model": "from --model",
    "record_dir": "from --record",
    "lock_step": "from --speed",
    **dict.fromkeys(("e2mgr_url", "submgr_url", "appmgr_url", "rmr_route_manager"), "itself"),
    **dict.fromkeys(("ric", "e42_address", "e42_transport"), "from --ric and --ric-host"),
    "e42_version": "from --e2ap",
}


@dataclass(frozen=True, slots=True)
class Trial:
    spec: RunSpec
    policy: str
    model: Path | None = None
    speed: float = LOCK_STEP
    record: Path | None = None
    twin: str | None = None
    """The live page's baseline."""
    live_port: int = 0
    assignments: tuple[str, ...] = ()
    """Settings of the xApp, as `key=value`. They stand above those that the scenario gives."""
    stack: Stack | None = None
    """The RAN stack whose CU the bridge plays."""
    ric: Platform = "osc"
    e2ap: int | None = None
    ric_host: str | None = None
    """Where a real FlexRIC runs, which then replaces the stand-in."""

    @property
    def ran_steers(self) -> bool:
        """An xApp that only decides leaves the steering to the RAN's A3, where there is one."""
        given = load_settings(None, {}, self.assignments)
        decides_only = "decide_only" in given.model_fields_set and given.decide_only
        return decides_only and isinstance(load_scenario(self.spec.scenario), RrcScenario)

    def check(self) -> None:
        """Refuse a bad policy, model, setting or folder. The simulator checks its own input."""
        keys = load_settings(None, {}, self.assignments).model_fields_set
        if taken := sorted(keys & _OWN_SETTINGS.keys()):
            raise InputError(f"--set {taken[0]}: the test bed sets it {_OWN_SETTINGS[taken[0]]}")
        self._check_ric()
        make_policy(self.policy, road_of(self.spec), self.model)
        if self.record:
            try:
                self.record.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self.record).close()
            except OSError as error:
                raise InputError(f"--record {self.record}: {error.strerror}") from error

    def _check_ric(self) -> None:
        if self.ric != "flexric" and (self.e2ap or self.ric_host is not None):
            raise InputError("--e2ap and --ric-host are for --ric flexric")
        if self.ric_host is None:
            return
        if ":" in self.ric_host:  # FlexRIC has no IPv6 either.
            raise InputError("--ric-host takes no port: FlexRIC's two ports are fixed")
        parse_address(f"{self.ric_host}:{e42.PORT}", "--ric-host")
        if self.e2ap is None:
            raise InputError(E2AP_REQUIRED)
        if self.speed == LOCK_STEP:
            raise InputError("a real RIC has no lock step: give --speed 1 with --ric-host")
        require_sctp("--ric-host")
