"""A policy class that no worker could import, such as one defined in a notebook."""

import hashlib
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle

from honor.errors import InputError
from honor.policies.spec import parse
from honor.policy import Policy
from honor_training.campaign.fingerprint import file_digest


class CarriedClass:
    """It travels with each job by value, with the variables and functions that it uses."""

    def __init__(self, policy: type[Policy], digest: str | None = None) -> None:
        self.policy = policy
        self._digest = digest

    @staticmethod
    def of(policy: str | type[Policy]) -> "CarriedClass | None":
        """`None` for a policy that a worker finds by its name."""
        if not isinstance(policy, str):
            unnamed = policy.__module__ == "__main__" or "." in policy.__qualname__
            return CarriedClass(policy) if unnamed else None
        module, _, name = parse(policy).name.partition(":")
        found = getattr(sys.modules[module], name, None) if module == "__main__" else None
        return CarriedClass(found) if isinstance(found, type) else None

    def digest(self) -> str:
        """Changes with the class's code. A script's stays the same from one start to the next."""
        if self._digest is None:
            script = Path(getattr(sys.modules["__main__"], "__file__", ""))
            if script.is_file() and "." not in self.policy.__qualname__:
                self._digest = file_digest(script)
            else:
                self._digest = hashlib.sha256(self.content).hexdigest()
        return self._digest

    @cached_property
    def content(self) -> bytes:
        try:
            return bytes(cloudpickle.dumps(self.policy))
        except Exception as error:  # Whatever it refers to may refuse in its own way.
            raise InputError(
                f"policy {self.policy.__qualname__} uses something that cannot be sent to a "
                f"worker ({error}): make that in its __init__, or pass executor=InProcess()"
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (self.content, self.digest())


def _arrived(content: bytes, digest: str) -> CarriedClass:
    return CarriedClass(cloudpickle.loads(content), digest)
