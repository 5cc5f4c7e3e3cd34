"""Turns logs into traces: those of known tools by themselves, any other through a map."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from honor.errors import InputError
from honor_training.importers.database import open_database
from honor_training.importers.draft import draft_map, meaning
from honor_training.importers.earlier import TRACE_ENDING, EarlierTraces
from honor_training.importers.known import known_source
from honor_training.importers.layout import Source
from honor_training.importers.map_file import load_map
from honor_training.importers.mapped import mapped_sources
from honor_training.importers.ns_o_ran import FILE_NAME, ns_o_ran_source
from honor_training.importers.run import Imported, Run
from honor_training.importers.tables import SUFFIXES, Table, open_table

__all__ = ["Imported", "import_logs"]


def import_logs(
    logs: Path,
    out: Path,
    map_file: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Imported]:
    """One trace for each run at or under `logs`: a folder whose logs join, or one phone's."""
    column_map = map_file and load_map(map_file)
    folders = _folders(logs)
    if column_map:
        sources = [s for place, f in folders.items() for s in mapped_sources(f, place, column_map)]
    else:
        sources = _known_sources(folders, out)
    total, done = sum(len(source.layouts) + 1 for source in sources), count(1)
    earlier, imported = EarlierTraces(out), {}
    for source in sources:
        trace = out / _trace_name(source)
        with open_database() as database:
            run = Run(source, database)
            imported[trace] = run.write(trace, earlier, lambda: progress(next(done), total))
    return [run for trace, run in imported.items() if trace.exists()]


def _trace_name(source: Source) -> str:
    """The same logs get the same name in every release, and other logs another."""
    place = source.place
    name = place.resolve().name if place.is_dir() else place.stem
    digests = []
    for layout in source.layouts:
        with layout.table.path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    digest = hashlib.sha256(json.dumps([digests]).encode()).hexdigest()
    return f"{name.lstrip('.')[:50]}-{digest[:8]}{TRACE_ENDING}"


def _folders(logs: Path) -> dict[Path, list[Path]]:
    if not logs.exists():
        raise InputError(f"{logs} does not exist")
    if not logs.is_dir():
        if not logs.is_file():
            raise InputError(f"{logs} is not a file: logs are read more than once")
        return {logs: [logs]}
    folders = defaultdict(list)
    for path in filter(_is_log, _visible_files(logs)):
        folders[path.parent].append(path)
    if not folders:
        raise InputError(f"{logs} holds no logs: no file ends in {', '.join(SUFFIXES)}")
    return folders


def _known_sources(folders: dict[Path, list[Path]], out: Path) -> list[Source]:
    sources: list[Source] = []
    skipped: list[Path] = []
    unknown: list[Table | InputError] = []
    for place, files in folders.items():
        if kpm := [path for path in files if FILE_NAME.fullmatch(path.name)]:
            if not place.is_dir():
                raise InputError(f"{place} is one of ns-O-RAN's files: give their folder")
            sources.append(ns_o_ran_source(kpm))
            continue
        opened = list(map(_opened, files))
        tables = [table for table in opened if isinstance(table, Table)]
        found = [source for table in tables if (source := known_source(table, tables))]
        used = {layout.table.path for source in found for layout in source.layouts}
        skipped += [path for path in files if path not in used]
        unknown = unknown or opened
        sources += found
    if not sources:
        raise _needs_a_map(unknown, out)
    if skipped:
        names = ", ".join(path.name for path in skipped[:10]) + " and more" * (len(skipped) > 10)
        note = f"Skipped {len(skipped)} files that would need a map: {names}."
        sources[0] = replace(sources[0], notes=[*sources[0].notes, note])
    return sources


def _opened(path: Path) -> Table | InputError:
    try:
        return open_table(path, lambda name: meaning(name) is not None)
    except InputError as error:
        return error


def _needs_a_map(opened: Sequence[Table | InputError], out: Path) -> InputError:
    tables = [table for table in opened if isinstance(table, Table)]
    if not tables:
        return next(error for error in opened if isinstance(error, InputError))
    table = max(tables, key=lambda table: len(set(map(meaning, table.names))))
    text, path = draft_map(table), out / f"{table.path.stem[:50]}.map.yaml"
    how = "Save this draft, check it, and name it with --map"
    with suppress(OSError):  # The user may have corrected an earlier draft.
        out.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
        how = f"Check this draft, and run again with --map {path}"
    return InputError(
        f"{table.path} is no export that HONOR knows, and needs a map. {how}\n\n{text}"
    )


def _is_log(path: Path) -> bool:
    ours = path.name.endswith(TRACE_ENDING)
    return path.suffix.lower() in SUFFIXES and not ours and path.stem.lower() != "readme"


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts):
            yield path
