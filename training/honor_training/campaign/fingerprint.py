"""Digests of what a result depends on: the user's files, and the code that runs."""

import hashlib
import importlib
import importlib.metadata
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Self

from honor.errors import InputError

MAX_CARRIED_BYTES = 8 << 20
_PACKAGES = ("honor", "honor_sim", "honor_training")
_LIBRARIES = ("numpy", "scipy", "onnxruntime", "eclipse-sumo")
# No run executes these. The shipped models count for every policy: `clairvoyant` loads one too.
_BYSTANDERS = {
    "honor": {"oam", "ric", "service", "sources"},
    "honor_training": {"importers", "report"},
}


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    status = path.stat()
    return _file_digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(4096)
def _file_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True, slots=True)
class InputFile:
    """A user's file as it was when the campaign began, for a worker on any machine."""

    path: Path
    digest: str
    content: bytes | None = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > MAX_CARRIED_BYTES:
            return cls(path.absolute(), file_digest(path), None)
        content = path.read_bytes()
        return cls(path.absolute(), hashlib.sha256(content).hexdigest(), content)

    def place(self, scratch: Path) -> Path:
        """The file itself if this machine has it unchanged, else a copy in `scratch`."""
        if self.path.is_file() and file_digest(self.path) == self.digest:
            return self.path
        if self.content is None:
            raise InputError(
                f"{self.path} has changed, or is missing on a worker. A file of over "
                f"{MAX_CARRIED_BYTES >> 20} MiB must lie at the same path on every machine"
            )
        copy = scratch / f"{self.digest[:16]}-{self.path.name}"
        copy.write_bytes(self.content)
        return copy


def build_on_disk(kind: str, policy_name: str) -> str:
    """Covers HONOR, the simulator of this kind, their libraries, and a user's policy's package."""
    files = [entry for package in _PACKAGES for entry in _package_files(package)]
    if ":" in policy_name:
        package = policy_name.partition(":")[0].partition(".")[0]
        files += [entry for entry in _package_files(package) if entry[1].suffix in (".py", ".so")]
    # A simulator that is built outside the package names its binaries.
    if outside := getattr(importlib.import_module(f"honor_sim.{kind}"), "build_files", None):
        files += [(path.name, path) for path in outside()]
    return digest_of([(name, file_digest(path)) for name, path in files], list(_versions()))


build_in_use = cache(build_on_disk)
"""A process goes on running the code that it first loaded, whatever is edited afterwards."""


def _package_files(name: str) -> Iterable[tuple[str, Path]]:
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"a worker cannot import the policy's module: {error}") from error
    if not hasattr(module, "__path__"):
        file = getattr(module, "__file__", None)
        if file is None:
            raise InputError(
                f"a policy from {name} has no source file, so its results could not be told "
                "from an earlier version's: move the class to a module, or leave out `out`"
            )
        return [(name, Path(file))]
    return [
        (f"{name}/{path.relative_to(root)}", path)
        for root in map(Path, module.__path__)
        for path in sorted(root.rglob("[!.]*"))
        if path.is_file()
        and "__pycache__" not in path.parts
        and path.relative_to(root).parts[0] not in _BYSTANDERS.get(name, ())
    ]


def _versions() -> Iterator[str | None]:
    for library in _LIBRARIES:
        found = next(iter(importlib.metadata.distributions(name=library)), None)
        yield found.version if found else None
