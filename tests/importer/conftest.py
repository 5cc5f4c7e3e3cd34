import pytest

from honor.traces import open_trace
from honor_training.importers import import_logs


@pytest.fixture
def imported(tmp_path):
    """Imports a text or the file `logs`, and checks that every value is accounted for."""

    def run(export, column_map, logs=None, name="kpm.csv"):
        if column_map:
            (tmp_path / "map.yaml").write_text(column_map)
        if logs is None:
            logs = tmp_path / name
            logs.write_bytes(export if isinstance(export, bytes) else export.encode())
        (result,) = import_logs(logs, tmp_path / "out", column_map and tmp_path / "map.yaml")
        assert result.values.read == result.values.kept + result.values.left_out.total()
        return result, list(open_trace(result.trace).snapshots())

    return run
