"""Where FlexRIC is, and what it was compiled for."""

from typing import Literal

from pydantic import Field

from honor.e2.e42 import PORT
from honor.ric.settings import LOOPBACK, Address, CommonSettings


class FlexRicSettings(CommonSettings):
    """FlexRIC."""

    e42_address: Address = f"{LOOPBACK}:{PORT}"
    """The host and the port at which FlexRIC listens for xApps."""
    e42_version: int | None = Field(None, ge=1, le=3)
    """The E2AP version that FlexRIC was built for: 1, 2 or 3. It is required on FlexRIC, because a
    wrong version aborts it."""
    e42_transport: Literal["sctp", "tcp"] = "sctp"
    """`sctp` for a real FlexRIC. `tcp` works only with the bridge's stand-in."""
