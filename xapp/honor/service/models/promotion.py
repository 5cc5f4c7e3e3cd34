"""Shadow, promote and roll back: the operator's side of the folder of models."""

import time
from dataclasses import dataclass
from pathlib import Path

from honor.errors import InputError
from honor.policies.model_file import load_model
from honor.service.models.folder import Receipt, Selection, Shelf, Shelved
from honor.service.orders import Choice, load
from honor.service.settings import Settings

KEPT_PROMOTIONS = 10
_POLL_S = 0.05


@dataclass(frozen=True, slots=True)
class Change:
    selection: Selection
    steering: str | None
    """What the xApp steered with once it had taken this. `None` if none has yet."""


class Promotions:
    def __init__(self, settings: Settings, wait_s: float) -> None:
        if settings.models_dir is None:
            raise InputError("models_dir is not set: give the folder that the xApp watches")
        self.shelf = Shelf(settings.models_dir)
        self._settings = settings
        self._wait_s = wait_s

    def current(self) -> Change:
        selection, receipt = self.shelf.selection(), self.shelf.receipt()
        return Change(
            selection, receipt.steering if receipt.revision == selection.revision else None
        )

    def shadow(self, file: Path | None, name: str = "") -> Change:
        promoted = self.shelf.selection().promoted
        return self._change(promoted, self._add(file, name) if file else None, undo=True)

    def promote(self, file: Path | None, name: str = "") -> Change:
        """Without a file, the model that is in shadow."""
        before = self.shelf.selection()
        model = self._add(file, name) if file else before.shadow
        if model is None:
            raise InputError("no model is in shadow: name the file to promote")
        shadow = before.shadow if before.shadow and before.shadow.sha256 != model.sha256 else None
        earlier = before.promoted
        if earlier and earlier[-1].sha256 == model.sha256:  # One rollback must still undo it.
            earlier = earlier[:-1]
        return self._change((*earlier, model)[-KEPT_PROMOTIONS:], shadow, undo=True)

    def roll_back(self) -> Change:
        before = self.shelf.selection()
        if not before.promoted:
            raise InputError("no model has been promoted: the settings' own policy steers")
        return self._change(before.promoted[:-1], before.shadow, undo=False)

    def _add(self, file: Path, name: str) -> Shelved:
        cells = self._settings.road_cells
        policy = load_model(file).card.recipe
        load(Choice(policy, file), self._settings.road(cells) if cells else None)
        return self.shelf.add(file, policy, name or file.name)

    def _change(
        self, promoted: tuple[Shelved, ...], shadow: Shelved | None, *, undo: bool
    ) -> Change:
        before = self.shelf.selection()
        watched = self.shelf.receipt().revision >= 0
        selection = self.shelf.select(promoted, shadow)
        receipt = self._await_receipt(selection) if watched else None
        refusal = None
        if receipt:
            refusal = (
                receipt.promoted_refusal if promoted != before.promoted else receipt.shadow_refusal
            )
        if refusal and undo:
            self._await_receipt(self.shelf.select(before.promoted, before.shadow))
        self.shelf.discard_unselected()
        if refusal:
            outcome = "nothing has changed" if undo else "an earlier one steers"
            raise InputError(f"the xApp refused the model, and {outcome}: {refusal}")
        return Change(selection, receipt.steering if receipt else None)

    def _await_receipt(self, selection: Selection) -> Receipt | None:
        deadline = time.monotonic() + self._wait_s
        while (receipt := self.shelf.receipt()).revision < selection.revision:
            if time.monotonic() > deadline:
                return None
            time.sleep(_POLL_S)
        return receipt
