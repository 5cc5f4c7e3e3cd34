"""The xApp's trace: one recording for each road and policy."""

import errno
import tempfile

from honor.cells import Road
from honor.decision import Decision
from honor.errors import InputError
from honor.service.orders import Loaded
from honor.service.settings import Settings
from honor.snapshot import Snapshot
from honor.traces import Provenance, Recorder


class Recording:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.record_dir
        self._limit_bytes = round(settings.record_limit_gb * 2**30)
        self._recorder: Recorder | None = None
        self._subject: tuple[Road, Provenance] | None = None
        if self._folder:  # The recorder starts once there is a road, too late to refuse a folder.
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self._folder).close()
            except OSError as error:
                # A disk that our own recordings filled stops recording, not steering.
                if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not self._folder.is_dir():
                    raise InputError(f"cannot record in {self._folder}: {error.strerror}") from None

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

    def follow(self, road: Road, steering: Loaded | None) -> None:
        """Without a policy that steers, the handovers in the trace are the RAN's own."""
        if self._folder is None:
            return
        notes = (f"model {steering.sha256}",) if steering and steering.sha256 else ()
        policy = steering.choice.spec if steering else None
        subject = road, Provenance("xapp", policy=policy, notes=notes)
        if self._recorder is None:
            self._recorder = Recorder(self._folder, *subject, limit_bytes=self._limit_bytes)
        elif subject != self._subject:
            self._recorder.follow(*subject)
        self._subject = subject

    def record(self, snapshot: Snapshot, decision: Decision | None) -> None:
        if self._recorder and snapshot.cells:
            self._recorder.record(snapshot, decision)

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()
