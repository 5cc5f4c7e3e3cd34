"""One run in process: the loop of the xApp without the wire."""

import re
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import filterfalse
from math import isnan
from pathlib import Path

from honor.controller import campaign_controller, steer
from honor.errors import InputError
from honor.policies.huc.metrics import meter_for
from honor.policies.spec import PolicySpec, parse
from honor.traces import Provenance, TraceWriter
from honor_sim import RunSpec, open_ran
from honor_training.campaign.fingerprint import InputFile, build_in_use, build_on_disk, digest_of
from honor_training.campaign.results import Run, bin_latencies
from honor_training.evaluation.policies import prepare_policy


@dataclass(frozen=True, slots=True)
class Job:
    """Holds all that a worker needs, wherever it runs."""

    policy: str
    spec: RunSpec
    kind: str
    scenario: InputFile | None
    mobility: InputFile | None
    model: InputFile | None
    sites: InputFile | None = None
    channels: tuple[InputFile, ...] = ()
    record: bool = False
    build: str | None = None
    """The build that is asked for, where it matters which one runs."""
    remote: bool = False

    def __str__(self) -> str:
        return f"{self.policy} at density {self.spec.density:g} on seed {self.spec.seed}"

    def build_on_disk(self) -> str:
        return build_on_disk(self.kind, parse(self.policy).name)

    def inputs_digest(self) -> str:
        files = [file and file.digest for file in (self.scenario, self.mobility, self.model)]
        spec = self.spec
        files += [file.digest for file in (self.sites, *self.channels) if file]
        steering = [spec.a3] if spec.ran_steers else []
        return digest_of(
            self.policy, self.kind, spec.density, spec.seed, spec.duration_s, files, *steering
        )

    def trace_name(self) -> str:
        """Runs with other inputs never share a name, so one folder can collect them all."""
        policy = re.sub(r"[^A-Za-z0-9.]+", "-", parse(self.policy).name)[:64]
        digest = self.inputs_digest()[:8]
        return f"{policy}-d{self.spec.density:g}-s{self.spec.seed}-{digest}.parquet"


@dataclass(frozen=True, slots=True)
class Finished:
    run: Run
    trace: bytes | None
    build: str | None
    """The build that really ran."""


def run_job(job: Job) -> Finished:
    build = job.build and build_in_use(job.kind, parse(job.policy).name)
    if job.remote and build != job.build:
        raise InputError(
            "a worker has another build of HONOR, its libraries or the policy, so its results "
            "could differ: install the same wheel or image everywhere, and restart the workers"
        )
    with tempfile.TemporaryDirectory(prefix="honor-run-") as folder:
        scratch = Path(folder)
        spec = replace(
            job.spec,
            scenario=str(job.scenario.place(scratch)) if job.scenario else job.spec.scenario,
            mobility=job.mobility.place(scratch) if job.mobility else None,
            sites=job.sites.place(scratch) if job.sites else None,
            channels=tuple(file.place(scratch) for file in job.channels),
        )
        trace = scratch / "trace.parquet" if job.record else None
        run = _measure(job, spec, job.model.place(scratch) if job.model else None, trace)
        return Finished(run, trace.read_bytes() if trace else None, build)


def _measure(job: Job, spec: RunSpec, model: Path | None, trace: Path | None) -> Run:
    named = parse(job.policy)
    # `model` is the file that the spec's own setting names, where this worker finds it.
    settings = {k: v for k, v in named.settings.items() if not (model and k == "model")}
    make_policy = prepare_policy(str(PolicySpec(named.name, settings)), spec, model)
    with ExitStack() as stack:
        ran = stack.enter_context(closing(open_ran(spec)))
        writer = trace and stack.enter_context(TraceWriter(trace, ran.road, _provenance(job)))
        meter = meter_for(ran.road)
        latencies_ms: list[float] = []
        controller = campaign_controller(make_policy(ran))
        for snapshot, decision in steer(ran, controller):
            meter.add(snapshot)
            latencies_ms += filterfalse(isnan, snapshot.reports.scalar("latency_ms").tolist())
            if writer:
                writer.add(snapshot, decision)
        counts, bins = controller.counts, bin_latencies(latencies_ms)
        return Run(
            job.policy,
            spec.density,
            spec.seed,
            meter.result(),
            ran.anchor_wait_s,
            bins,
            counts.fallback_share,
            counts.dropped.total(),
        )


def _provenance(job: Job) -> Provenance:
    files = {"mobility": job.mobility, "sites": job.sites, "model": job.model}
    return Provenance(
        "collect",
        job.policy,
        Path(job.spec.scenario).name,
        None if job.mobility or job.channels else job.spec.density,
        job.spec.seed,
        tuple(f"{what} {f.path.name}, SHA-256 {f.digest}" for what, f in files.items() if f),
    )
