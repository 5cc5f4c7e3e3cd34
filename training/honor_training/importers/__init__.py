"""Turns KPM logs into traces: ns-O-RAN's by themselves, any other through a map."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

from honor.errors import InputError
from honor_training.campaign.fingerprint import digest_of, file_digest
from honor_training.importers.map_file import load_map
from honor_training.importers.mapped import SUFFIXES, mapped_source
from honor_training.importers.ns_o_ran import FILE_NAME, ns_o_ran_source
from honor_training.importers.run import Imported, import_run

__all__ = ["Imported", "import_logs"]

_TRACE_ENDING = ".trace.parquet"


def import_logs(
    logs: Path,
    out: Path,
    map_file: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Imported]:
    """One trace for each folder of logs at or under `logs`, or for that one file."""
    column_map = map_file and load_map(map_file)
    runs = _runs(logs, mapped=column_map is not None)
    sources = [mapped_source(f, column_map) if column_map else ns_o_ran_source(f) for f in runs]
    total, done = sum(len(source.tables) + 1 for source in sources), count(1)
    imported = []
    for files, source in zip(runs, sources, strict=True):
        place = files[0].parent if logs.is_dir() else logs
        trace = out / _trace_name(place, [table.path for table, _ in source.tables])
        imported.append(import_run(source, place, trace, lambda: progress(next(done), total)))
    return imported


def _trace_name(place: Path, files: Sequence[Path]) -> str:
    """The same logs replace their own trace. Other logs from the same folder never do."""
    name = place.resolve().name if place.is_dir() else place.stem
    digest = digest_of([file_digest(file) for file in files])
    return f"{name.lstrip('.')[:50]}-{digest[:8]}{_TRACE_ENDING}"


def _runs(logs: Path, mapped: bool) -> list[list[Path]]:
    if not logs.exists():
        raise InputError(f"{logs} does not exist")
    if not logs.is_dir():
        if not logs.is_file():
            raise InputError(f"{logs} is not a file: logs are read more than once")
        if not mapped:
            raise InputError(
                f"{logs} is a file: give the folder of ns-O-RAN's logs, or describe this export's "
                "columns with --map"
            )
        return [[logs]]
    folders = defaultdict(list)
    for path in _visible_files(logs):
        if _is_export(path) if mapped else FILE_NAME.fullmatch(path.name):
            folders[path.parent].append(path)
    if not folders:
        wanted = "ns-O-RAN logs (cu-cp-cell-N.txt). Other exports need --map"
        raise InputError(f"{logs} holds no {'CSV or Parquet files' if mapped else wanted}")
    return list(folders.values())


def _is_export(path: Path) -> bool:
    ours = path.name.endswith(_TRACE_ENDING)
    return path.suffix.lower() in SUFFIXES and not ours and path.stem.lower() != "readme"


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts):
            yield path
