"""Where FlexRIC is, and what it was compiled for."""

from typing import Literal

from pydantic import Field

from honor.e2.e42 import PORT
from honor.ric.settings import LOOPBACK, Address, CommonSettings


class FlexRicSettings(CommonSettings):
    e42_address: Address = f"{LOOPBACK}:{PORT}"
    """FlexRIC's port for xApps."""
    e42_version: int | None = Field(None, ge=1, le=3)
    """The E2AP version that FlexRIC was built for. Required there, as a wrong one aborts it."""
    e42_transport: Literal["sctp", "tcp"] = "sctp"
    """`tcp` is for the bridge's stand-in alone."""
