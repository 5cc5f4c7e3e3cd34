"""One run in process: the loop of the xApp without the wire."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import filterfalse
from math import isnan
from pathlib import Path

from honor.controller import Controller, Rules, campaign_controller, steer
from honor.errors import InputError
from honor.policies.huc.metrics import meter_for
from honor.policies.spec import PolicySpec, parse
from honor.policy import Policy
from honor.ran import Ran
from honor.snapshot import Snapshot
from honor.traces import Provenance, TraceWriter
from honor_sim import RunSpec, open_ran
from honor_sim.rrc.ran import RrcRan
from honor_training.campaign.carried_class import CarriedClass
from honor_training.campaign.fingerprint import InputFile, build_in_use, build_on_disk, digest_of
from honor_training.campaign.results import Run, bin_latencies
from honor_training.evaluation.policies import prepare_policy

XAPP_A3 = "xapp-a3"
"""`a3` through the RIC. Under its own name it runs in the RAN, where the RAN has an A3."""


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
    scenario_name: str = ""
    density: float | None = None
    """The spec's, where the traffic depends on it."""
    carried: CarriedClass | None = None
    record: bool = False
    build: str | None = None
    """The build that is asked for, where it matters which one runs."""
    remote: bool = False

    def __str__(self) -> str:
        density = "" if self.density is None else f" at density {self.density:g}"
        return f"{self.policy}{density} on seed {self.spec.seed}"

    @property
    def imported_policy(self) -> str:
        """The name under which a worker looks for the policy's code, if it must."""
        return "" if self.carried else parse(self.policy).name

    def build_on_disk(self) -> str:
        return build_on_disk(self.kind, self.imported_policy)

    def inputs_digest(self) -> str:
        files = [file and file.digest for file in (self.scenario, self.mobility, self.model)]
        spec = self.spec
        files += [file.digest for file in (self.sites, *self.channels) if file]
        files += [self.carried.digest()] if self.carried else []
        scenario = self.kind if self.scenario else spec.scenario
        return digest_of(self.policy, scenario, spec.density, spec.seed, spec.duration_s, files)

    def trace_name(self) -> str:
        """Runs with other inputs never share a name, so one folder can collect them all."""
        policy = re.sub(r"[^A-Za-z0-9.]+", "-", parse(self.policy).name)[:64]
        digest = self.inputs_digest()[:8]
        density = "" if self.density is None else f"-d{self.density:g}"
        return f"{policy}{density}-s{self.spec.seed}-{digest}.parquet"


@dataclass(frozen=True, slots=True)
class Finished:
    run: Run
    trace: bytes | None
    build: str | None
    """The build that really ran."""


def run_job(job: Job) -> Finished:
    build = job.build and build_in_use(job.kind, job.imported_policy)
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
    make_policy = None if spec.ran_steers else _prepare_policy(job, spec, model)
    with ExitStack() as stack:
        ran = stack.enter_context(closing(open_ran(spec)))
        writer = trace and stack.enter_context(TraceWriter(trace, ran.road, _provenance(job, ran)))
        meter = meter_for(ran.road)
        latencies_ms: list[float] = []
        controller = make_policy and _controller(job, make_policy(ran))
        for snapshot, decision in steer(ran, controller) if controller else _unsteered(ran):
            meter.add(snapshot)
            latencies_ms += filterfalse(isnan, snapshot.reports.scalar("latency_ms").tolist())
            if writer:
                writer.add(snapshot, decision)
        return Run(
            job.policy,
            job.density,
            spec.seed,
            meter.result(),
            ran.anchor_wait_s,
            bin_latencies(latencies_ms),
            controller.counts.fallback_share if controller else None,
            controller.counts.dropped.total() if controller else None,
            job.scenario_name,
            tuple(meter.pairs().items()),
        )


def _prepare_policy(job: Job, spec: RunSpec, model: Path | None) -> Callable[[Ran], Policy]:
    named = parse(job.policy)
    if carried := job.carried:
        return lambda ran: carried.policy(ran.road, **named.settings)
    # `model` is the file that the spec's own setting names, where this worker finds it.
    settings = {k: v for k, v in named.settings.items() if not (model and k == "model")}
    return prepare_policy(in_xapp(str(PolicySpec(named.name, settings))), spec, model)


def in_xapp(policy: str) -> str:
    """The spec that the xApp knows this policy by."""
    named = parse(policy)
    return str(PolicySpec("a3", named.settings)) if named.name == XAPP_A3 else policy


def _controller(job: Job, policy: Policy) -> Controller:
    if parse(job.policy).name == "a3":  # It stands for the RAN's own rule, which has no guard.
        return Controller(policy, Rules(guard=False))
    return campaign_controller(policy)


def _unsteered(ran: Ran) -> Iterator[tuple[Snapshot, None]]:
    while (snapshot := ran.step({})) is not None:
        yield snapshot, None


def _provenance(job: Job, ran: Ran) -> Provenance:
    reports = ran.rrc_nodes.reports if isinstance(ran, RrcRan) else None
    files = {"mobility": job.mobility, "sites": job.sites, "model": job.model}
    return Provenance(
        "collect",
        job.policy,
        job.scenario_name,
        job.density,
        job.spec.seed,
        tuple(f"{what} {f.path.name}, SHA-256 {f.digest}" for what, f in files.items() if f),
        filter_k=(reports.filter_k, reports.quality_filter_k) if reports else None,
    )
