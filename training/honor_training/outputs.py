"""Lets a command replace its own earlier output of the same job, and no other file."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from honor.errors import InputError
from honor.files import write_whole


class _Record(BaseModel):
    format: Literal[1] = 1
    job: dict[str, str] = {}
    sha256: dict[str, str] = {}


@dataclass(frozen=True)
class Outputs:
    record: Path
    """A hidden file beside the outputs. It holds their digests and the job that wrote them."""
    job: Mapping[str, str]

    def check(self, paths: Iterable[Path]) -> None:
        """Raises `InputError` if writing one of these would lose something."""
        try:
            known = _Record.model_validate_json(self.record.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            known = _Record()
        for path in filter(Path.exists, paths):
            if path.name not in known.sha256:
                cause = "exists, and nothing shows that this command wrote it"
            elif known.sha256[path.name] != _sha256(path):
                cause = "has been changed since this command wrote it"
            elif other := [key for key, value in self.job.items() if known.job.get(key) != value]:
                was = known.job.get(other[0]) or "none"
                cause = f"holds results for another value of {other[0]}: {was:.200}"
            else:
                continue
            raise InputError(f"{path} {cause}. Write elsewhere, or replace it with --force")

    def claim(self, paths: Iterable[Path]) -> None:
        record = _Record(job=dict(self.job), sha256={path.name: _sha256(path) for path in paths})
        write_whole(self.record, json.dumps(record.model_dump()).encode())


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
