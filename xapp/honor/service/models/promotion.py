"""Shadow, promote and roll back: the operator's side of the folder of models."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from honor.errors import InputError
from honor.policies.model_file import load_model
from honor.service.models.folder import ModelFolder, Receipt, Selection, StoredModel
from honor.service.policy_choice import Choice, load
from honor.service.recording import recorded_models
from honor.service.settings import XappSettings

KEPT_PROMOTIONS = 10
LOCK_WAIT_S = 120.0
UNPROVEN = ("reject", "too-thin")
"""The verdicts of training that keep a model from steering."""
_POLL_S = 0.05


@dataclass(frozen=True, slots=True)
class Change:
    selection: Selection
    steering: str | None
    """What the xApp steered with once it had taken this. `None` if none has yet."""


class Promotions:
    def __init__(self, settings: XappSettings, wait_s: float) -> None:
        if settings.models_dir is None:
            raise InputError("models_dir is not set: give the folder that the xApp watches")
        self.folder = ModelFolder(settings.models_dir)
        self._settings = settings
        self._wait_s = wait_s

    def current(self) -> Change:
        selection, receipt = self.folder.selection(), self.folder.receipt()
        return Change(
            selection, receipt.steering if receipt.revision == selection.revision else None
        )

    def shadow(self, file: Path | None, name: str = "") -> Change:
        with self.folder.locked(LOCK_WAIT_S):
            promoted = self.folder.selection().promoted
            return self._change(promoted, self._add(file, name) if file else None, undo=True)

    def promote(self, file: Path | None, name: str = "", *, force: bool = False) -> Change:
        """Without a file, the model that is in shadow."""
        with self.folder.locked(LOCK_WAIT_S):
            before = self.folder.selection()
            if file:
                _check_verdict(file, name or file.name, force)
                model = self._add(file, name)
            elif before.shadow:
                model = before.shadow
                _check_verdict(self.folder.path(model), model.name, force)
            else:
                raise InputError("no model is in shadow: name the file to promote")
            promotes_shadow = before.shadow and before.shadow.sha256 == model.sha256
            earlier = before.promoted
            if earlier and earlier[-1].sha256 == model.sha256:  # One rollback must still undo it.
                earlier = earlier[:-1]
            promoted = (*earlier, model)[-KEPT_PROMOTIONS:]
            return self._change(promoted, None if promotes_shadow else before.shadow, undo=True)

    def roll_back(self) -> Change:
        with self.folder.locked(LOCK_WAIT_S):
            before = self.folder.selection()
            if not before.promoted:
                raise InputError("no model has been promoted: the settings' own policy steers")
            return self._change(before.promoted[:-1], before.shadow, undo=False)

    def _add(self, file: Path, name: str) -> StoredModel:
        cells = self._settings.road_cells
        policy = load_model(file).card.recipe
        load(Choice(policy, file), self._settings.road(cells) if cells else None)
        return self.folder.add(file, policy, name or file.name)

    def _change(
        self, promoted: tuple[StoredModel, ...], shadow: StoredModel | None, *, undo: bool
    ) -> Change:
        before = self.folder.selection()
        watched = self.folder.receipt().revision >= 0
        selection = self.folder.select(promoted, shadow)
        receipt = self._await_receipt(selection) if watched else None
        refusal = None
        if receipt:
            refusal = (
                receipt.promoted_refusal if promoted != before.promoted else receipt.shadow_refusal
            )
        if refusal and undo:
            self._await_receipt(self.folder.select(before.promoted, before.shadow))
        self._discard_unused(before)
        if refusal:
            outcome = "nothing has changed" if undo else "an earlier one steers"
            raise InputError(f"the xApp refused the model, and {outcome}: {refusal}")
        return Change(selection, receipt.steering if receipt else None)

    def _discard_unused(self, before: Selection) -> None:
        """A recording's decisions can be explained only with the model that it names."""
        kept = self.folder.selection().hashes()
        record_dirs = {self._settings.record_dir, self.folder.receipt().record_dir}
        with suppress(InputError):  # A recording that cannot be read may name any of them.
            for record_dir in filter(None, record_dirs):
                kept |= recorded_models(record_dir)
                # The newest recording may not be on the disk yet.
                kept |= {model.sha256 for model in before.promoted[-1:]}
            self.folder.discard_all_but(kept)

    def _await_receipt(self, selection: Selection) -> Receipt | None:
        deadline = time.monotonic() + self._wait_s
        while (receipt := self.folder.receipt()).revision < selection.revision:
            if time.monotonic() > deadline:
                return None
            time.sleep(_POLL_S)
        return receipt


def _check_verdict(file: Path, name: str, force: bool) -> None:
    verdict = load_model(file).card.verdict
    if verdict in UNPROVEN and not force:
        raise InputError(
            f"{name}: training's verdict on it is {verdict}, so it is not shown to be safe. "
            "Train it on more logs, or pass --force to promote it all the same"
        )
