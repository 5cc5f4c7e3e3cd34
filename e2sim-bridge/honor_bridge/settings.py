"""What `honor bridge` is told, and the combinations that it refuses."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal, TypeAlias, cast

from honor.e2 import e42
from honor.errors import InputError
from honor.ric.osc.rmr.frames import MAX_SOURCE_BYTES
from honor.sources.entries import Stack
from honor_bridge.address import Address, parse_address

Platform: TypeAlias = Literal["osc", "flexric"]

LOCK_STEP = math.inf
E2AP_REQUIRED = "give --e2ap, the version that FlexRIC was built for: another aborts it"
_EVERYWHERE = ("0.0.0.0", "::", "")


class AtEnd(StrEnum):
    EXIT = "exit"
    WAIT = "wait"
    REPEAT = "repeat"


def parse_at_end(text: str) -> AtEnd:
    try:
        return AtEnd(text.strip().lower())
    except ValueError:
        raise InputError(f"--at-end must be one of {', '.join(AtEnd)}, not {text!r}") from None


def parse_speed(text: str) -> float:
    if text.strip().lower() == "max":
        return LOCK_STEP
    try:
        speed = float(text.strip().lower().removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not 0 < speed < math.inf:
        raise InputError(f"--speed must be a multiple of real time above 0, or max, not {text!r}")
    return speed


@dataclass(frozen=True, slots=True)
class BridgeSettings:
    """Each is the option of that name. A port of 0 takes a free one."""

    speed: float = 1.0
    at_end: AtEnd = AtEnd.EXIT
    host: str = "127.0.0.1"
    advertise: str | None = None
    http_ports: tuple[int, ...] = (0,)
    rmr_port: int = 0
    route_port: int = 0
    """Where xApps take route tables. With 0 only those that ask get one."""
    seed_routes: bool = False
    service_names: str | None = None
    redis: Address | None = None
    e2_port: int | None = None
    e2term: Address | None = None
    stack: Stack | None = None
    """The RAN stack whose CU the nodes play."""
    report_file: Path | None = None
    ric: Platform = "osc"
    """Which RIC the stand-in plays, or which one is at `e2term`."""
    e2ap: int | None = None
    e42_port: int = 0
    e42_sctp: bool = False

    @property
    def e42_version(self) -> e42.Version:
        return cast(e42.Version, self.e2ap or 2)

    @property
    def own_name(self) -> str:
        return self.advertise or self.host

    def check(self, has_simulator: bool) -> None:
        if not has_simulator and self.e2_port is None:
            raise InputError("the bridge has no nodes: give --sim, --e2-port or both")
        if self.stack and not has_simulator:
            raise InputError("--stack plays a CU for a simulated road, and needs --sim")
        if self.report_file and not self.stack:
            raise InputError("--report-file is the file of the CU that --stack plays")
        if self.stack == "ocudu" and not self.report_file:
            raise InputError("--stack ocudu reports only in its log: give --report-file")
        if self.report_file and self.report_file.exists():
            raise InputError(f"--report-file {self.report_file} exists: name a new file")
        if self.speed == LOCK_STEP and (self.e2term or not has_simulator):
            raise InputError("--speed max is lock step, which needs --sim and the stand-in RIC")
        if self.ric == "flexric":
            self._check_flexric()
        elif self.e2ap or self.e42_sctp:
            raise InputError("--e2ap and --e42-sctp are for --ric flexric")
        elif self.e2term:
            if self.redis:
                raise InputError("--redis is for the stand-in RIC, which --e2term replaces")
        else:
            self._check_own_name()

    def _check_flexric(self) -> None:
        if self.redis or self.seed_routes or self.service_names:
            raise InputError("--redis, --seed-routes and --service-names are for --ric osc")
        if self.e2term and self.e2ap is None:
            raise InputError(E2AP_REQUIRED)
        if self.e42_sctp and self.speed == LOCK_STEP:
            raise InputError("--speed max is lock step, which SCTP cannot carry: drop --e42-sctp")

    def _check_own_name(self) -> None:
        if self.own_name in _EVERYWHERE:
            raise InputError(f"with --host {self.host}, give --advertise: the name that xApps dial")
        if len(str(parse_address(f"{self.own_name}:65535", "--advertise"))) > MAX_SOURCE_BYTES:
            raise InputError(f"{self.own_name} is longer than RMR allows for a source's name")
