"""Runs one campaign on both simulators, and writes what they showed."""

import logging
import tempfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import yaml

from honor.errors import InputError
from honor.files import write_whole
from honor.traces import open_trace
from honor_sim.runs import mobility_of
from honor_sim.scenario import Highway
from honor_sim.scenario_file import load_scenario
from honor_training.calibration.comparison import Calibration
from honor_training.calibration.measure import Measurements, measure
from honor_training.campaign import Campaign, Executor, collect
from honor_training.campaign.runner import Progress, writing_to
from honor_training.campaign.scenarios import Scenario, name_or_file
from honor_training.outputs import Outputs
from honor_training.report import road_of_job

STORED = Path(__file__).with_name("mmwave.json")
"""Our own runs of `mmwave`: the `measurements.json` of the calibration in docs/ns-o-ran.md."""
_TABLE, _MEASUREMENTS, _PAGE = "calibration.md", "measurements.json", "calibration.html"

log = logging.getLogger(__name__)


def calibrate(
    campaign: Campaign,
    out: Path,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Calibration:
    """The campaign has one density. Its traces stay in `out`, where a second call resumes."""
    full, fast = (_on(kind, campaign, out) for kind in ("mmwave", "highway"))
    # Both are checked before either runs, and the quick one goes first.
    full.jobs()
    highway = _measurements(fast, out / "highway", executor, None)
    return Calibration(_measurements(full, out / "mmwave", executor, progress), highway)


def against_stored(
    executor: Executor | None = None, progress: Progress | None = None
) -> Calibration:
    """Run `highway` alone, on the traces and policies of the stored measurements."""
    stored = Measurements.model_validate_json(STORED.read_bytes())
    seeds = list(next(iter(stored.policies.values())).runs)
    campaign = Campaign([*stored.policies], seeds, [stored.density], duration_s=stored.duration_s)
    with tempfile.TemporaryDirectory(prefix="honor-calibrate-") as folder:
        return Calibration(stored, _measurements(campaign, Path(folder), executor, progress))


def _highway(name: Scenario) -> Highway:
    scenario = load_scenario(name_or_file(name))
    if not isinstance(scenario, Highway):
        raise InputError(f"--scenario {name}: only a `highway` or `mmwave` road can be calibrated")
    return scenario


def _on(kind: str, campaign: Campaign, out: Path) -> Campaign:
    """The same road, radio and traffic on one simulator."""
    settings = _highway(campaign.scenario).model_dump(mode="json", exclude_unset=True)
    if not settings.keys() - {"kind"}:
        return replace(campaign, scenario=kind)
    # Inside the run's own folder, so that it cannot be the user's file.
    path = out / kind / "derived-scenario.yaml"
    with writing_to(out):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(settings | {"kind": kind}), encoding="utf-8")
    return replace(campaign, scenario=path)


def _measurements(
    campaign: Campaign, folder: Path, executor: Executor | None, progress: Progress | None
) -> Measurements:
    jobs = campaign.jobs()
    if len({job.spec.density for job in jobs}) > 1:
        raise InputError("a calibration takes one density")
    results = collect(campaign, folder, executor, progress)
    scenario = _highway(campaign.scenario)
    policies = {}
    for policy in campaign.policy_specs():
        traces = ((j.spec, open_trace(folder / j.trace_name())) for j in jobs if j.policy == policy)
        runs = ((spec.seed, mobility_of(scenario, spec), t.snapshots()) for spec, t in traces)
        policies[policy] = measure(scenario, runs)
    return Measurements(
        density=jobs[0].spec.density,
        duration_s=campaign.duration_s,
        model_digests=results.model_digests,
        policies=policies,
    )


def calibration_outputs(campaign: Campaign | None, out: Path) -> Outputs:
    """`campaign` is `None` for the stored runs."""
    job = {"--stored": "no"} | road_of_job(campaign) if campaign else {"--stored": "yes"}
    return Outputs(out / ".calibration.json", job)


def check_replaceable(outputs: Outputs) -> None:
    """Call it before the runs, so that a refusal costs no time."""
    with writing_to(out := outputs.record.parent):
        outputs.check(out / name for name in (_TABLE, _MEASUREMENTS, _PAGE))


def write_calibration(calibration: Calibration, outputs: Outputs) -> list[Path]:
    texts = {
        _TABLE: f"{calibration.caption()}:\n\n{calibration.table().markdown()}",
        _MEASUREMENTS: calibration.mmwave.model_dump_json(indent=1) + "\n",
    }
    if find_spec("matplotlib"):
        from honor_training.calibration.page import calibration_page

        texts[_PAGE] = calibration_page(calibration).html()
    else:
        log.warning("The plots need matplotlib: pip install 'honor-xapp[report]' and run again")
    with writing_to(out := outputs.record.parent):
        out.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            write_whole(out / name, text.encode())
        outputs.claim(written := [out / name for name in texts])
    return written
