"""DuckDB, kept to one folder, one thread and a fixed amount of memory."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from honor.errors import InputError

MEMORY_LIMIT = "96MB"
"""A sort that needs more goes to the disk."""


@dataclass(frozen=True)
class Database:
    sql: duckdb.DuckDBPyConnection
    folder: Path
    """For temporary files. DuckDB opens no other, so no user's file name becomes a glob or URL."""


@contextmanager
def open_database() -> Iterator[Database]:
    try:
        with TemporaryDirectory(prefix="honor-import-") as folder:
            settings: dict[str, str | bool | int | float | list[str]] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "threads": 1,
                "memory_limit": MEMORY_LIMIT,
                "temp_directory": f"{folder}/sort",
            }
            with closing(duckdb.connect(config=settings)) as sql:
                sql.execute(f"SET allowed_directories = [{quoted(folder)}]")
                sql.execute("SET enable_external_access = false")
                sql.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield Database(sql, Path(folder))
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise InputError(
            f"cannot sort the logs in the temporary folder (TMPDIR): {error}"
        ) from error


def quoted(text: object) -> str:
    """As an SQL string."""
    return "'{}'".format(str(text).replace("'", "''"))
