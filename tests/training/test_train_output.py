"""What `honor train` writes for each verdict, and when it cannot write."""

import resource
import shutil
import sys

import pytest

pytest.importorskip("torch")

from honor.policies.model_file import SHIPPED, load_model
from honor_cli.main import main
from honor_training.evaluation.verdict import Advice, Verdict
from honor_training.recipes.honor import recipe


@pytest.fixture
def train(logs, tmp_path, monkeypatch):
    def run(advice):
        def judge(*_, **__):
            assert not out.exists() or out.read_bytes() == before
            return Verdict(advice=advice, reason="", strata=[])

        before = out.exists() and out.read_bytes()
        monkeypatch.setattr("honor_training.recipes.train.judge", judge)
        monkeypatch.setattr(sys, "argv", ["honor", "train", str(logs), "--out", str(out)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    out = tmp_path / "m.onnx"
    monkeypatch.setattr(recipe, "train", lambda job: shutil.copy(SHIPPED["honor"], job.out))
    return run


def test_only_promote_replaces_a_file_and_only_reject_exits_1(train, tmp_path):
    def verdicts():
        return {path.name: load_model(path).card.verdict for path in tmp_path.iterdir()}

    assert (train(Advice.TOO_THIN), verdicts()) == (0, {"m.onnx": "too-thin"})
    assert (train(Advice.PROMOTE), verdicts()) == (0, {"m.onnx": "promote"})
    assert [train(advice) for advice in (Advice.REJECT, Advice.REJECT, Advice.TOO_THIN)] == [
        1,
        1,
        0,
    ]
    assert verdicts() == {
        "m.onnx": "promote",
        "m.reject-1.onnx": "reject",
        "m.reject-2.onnx": "reject",
        "m.too-thin-1.onnx": "too-thin",
    }


@pytest.mark.parametrize("room_bytes", [0, 1000])
def test_a_full_disk_is_exit_2_and_leaves_the_old_model(capsys, train, tmp_path, room_bytes):
    (tmp_path / "m.onnx").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        status = train(Advice.PROMOTE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 2 and "File too large" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
