"""The xApp's trace: one recording for each road and policy."""

import errno
import tempfile
from pathlib import Path

from honor.cells import Road
from honor.decision import Decision
from honor.errors import InputError
from honor.service.policy_choice import Loaded
from honor.service.settings import XappSettings
from honor.snapshot import Snapshot
from honor.traces import Provenance, Recorder, find_traces
from honor.traces.format import JOURNAL_SUFFIX, SUFFIX


class Recording:
    def __init__(self, settings: XappSettings) -> None:
        self.folder = settings.record_dir and settings.record_dir.absolute()
        self._limit_bytes = round(settings.record_limit_gb * 2**30)
        self._recorder: Recorder | None = None
        self._subject: tuple[Road, Provenance] | None = None
        if self.folder:  # The recorder starts once there is a road, too late to refuse a folder.
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self.folder).close()
            except OSError as error:
                # A disk that our own recordings filled stops recording, not steering.
                if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not self.folder.is_dir():
                    raise InputError(f"cannot record in {self.folder}: {error.strerror}") from None

    @property
    def error(self) -> str | None:
        return self._recorder.error if self._recorder else None

    @property
    def status(self) -> dict[str, object] | None:
        recorder = self._recorder
        if recorder is None:
            return None
        return {
            "slots": recorder.recorded_slots,
            "lost_slots": recorder.dropped_slots,
            "error": recorder.error,
        }

    def follow(self, road: Road, live: Loaded | None, *, steers: bool) -> None:
        """Without a policy that steers, the handovers in the trace are the RAN's own."""
        if self.folder is None:
            return
        role = "model" if steers else "decide-only model"
        notes = (f"{role} {live.sha256}",) if live and live.sha256 else ()
        policy = live.choice.spec if live and steers else None
        subject = road, Provenance("xapp", policy=policy, notes=notes)
        if self._recorder is None:
            self._recorder = Recorder(self.folder, *subject, limit_bytes=self._limit_bytes)
        elif subject != self._subject:
            self._recorder.follow(*subject)
        self._subject = subject

    def record(self, snapshot: Snapshot, decision: Decision) -> None:
        if self._recorder and (snapshot.cells or snapshot.events or decision.outcomes):
            self._recorder.record(snapshot, decision)

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()


def recorded_models(folder: Path) -> set[str]:
    """The SHA-256 of each model that a recording there names. Raises `InputError` if unsure."""
    files = [*folder.glob(f"recording-*{SUFFIX}"), *folder.glob(f"recording-*{JOURNAL_SUFFIX}")]
    notes = (note for trace in find_traces(files) for note in trace.provenance.notes)
    return {note.rpartition(" ")[2] for note in notes}
