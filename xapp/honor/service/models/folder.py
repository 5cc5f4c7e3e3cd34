"""The folder of models that an operator shadows, promotes and rolls back.

`honor model` writes the choice and the xApp watches it. Whoever may change the model is thus
whoever may write to the pod's volume, and the choice survives a restart.
"""

import hashlib
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from honor.documents import explain, read_limited
from honor.errors import InputError
from honor.files import write_whole


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class StoredModel(_Stored):
    policy: str = Field(pattern="^[a-z][a-z0-9-]*$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    name: str
    """The file's name when it was given."""

    def __str__(self) -> str:
        return f"{self.name} ({self.policy}, {self.sha256[:12]})"


class Selection(_Stored):
    format: Literal[1] = 1
    revision: int = 0
    promoted: tuple[StoredModel, ...] = ()
    """The last one steers. With none, the settings' policy and model do."""
    shadow: StoredModel | None = None

    def hashes(self) -> set[str]:
        return {model.sha256 for model in (*self.promoted, self.shadow) if model}


class Receipt(_Stored):
    """The xApp's answer to a revision."""

    format: Literal[1] = 1
    revision: int = -1
    promoted_refusal: str | None = None
    shadow_refusal: str | None = None
    steering: str = ""
    """The policy in force then, which A1 may have chosen over the promoted model."""
    record_dir: Path | None = None
    """Where it records. `honor model` may not have been given that setting."""


T = TypeVar("T", bound=_Stored)


class ModelFolder:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"models_dir {folder}: {error.strerror}") from None
        self.root = folder

    @contextmanager
    def locked(self, wait_s: float) -> Iterator[None]:
        """For a whole change, from reading the selection to discarding files."""
        lock = FileLock(self.root / "selection.lock", wait_s, mode=0o666)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another `honor model` is still changing {self.root}") from None
        except OSError as error:
            raise InputError(f"cannot write in {self.root}: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def path(self, model: StoredModel) -> Path:
        return self._path(model.sha256)

    def add(self, file: Path, policy: str, name: str) -> StoredModel:
        content = file.read_bytes()
        model = StoredModel(policy=policy, sha256=hashlib.sha256(content).hexdigest(), name=name)
        self._replace(self.path(model), content)
        return model

    def selection(self) -> Selection:
        return self._read("selection.json", Selection)

    def receipt(self) -> Receipt:
        return self._read("receipt.json", Receipt)

    def select(self, promoted: tuple[StoredModel, ...], shadow: StoredModel | None) -> Selection:
        revision = max(self.selection().revision, self.receipt().revision) + 1
        selection = Selection(revision=revision, promoted=promoted, shadow=shadow)
        self._replace(self.root / "selection.json", selection.model_dump_json(indent=2).encode())
        return selection

    def answer(self, receipt: Receipt) -> None:
        self._replace(self.root / "receipt.json", receipt.model_dump_json(indent=2).encode())

    def discard_all_but(self, hashes: Set[str]) -> None:
        kept = set(map(self._path, hashes))
        for path in set(self.root.glob("model-" + "[0-9a-f]" * 12 + ".onnx")) - kept:
            path.unlink(missing_ok=True)

    def _path(self, sha256: str) -> Path:
        return self.root / f"model-{sha256[:12]}.onnx"

    def _read(self, name: str, kind: type[T]) -> T:
        path = self.root / name
        try:
            return kind.model_validate_json(read_limited(path)) if path.exists() else kind()
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)}") from None

    def _replace(self, path: Path, content: bytes) -> None:
        try:
            write_whole(path, content)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
