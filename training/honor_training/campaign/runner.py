"""Runs a campaign's jobs, but for those that its folder already holds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honor.errors import InputError
from honor.files import write_whole
from honor_sim.scenario_file import load_scenario
from honor_training.campaign.cluster import Cluster
from honor_training.campaign.fingerprint import digest_of, file_digest
from honor_training.campaign.job import Finished, Job, run_job
from honor_training.campaign.ledger import Ledger
from honor_training.campaign.plan import Campaign
from honor_training.campaign.pool import Executor, InProcess, Pool
from honor_training.campaign.results import Run
from honor_training.campaign.summary import Summary, summarise
from honor_training.campaign.tables import summary_row

if TYPE_CHECKING:
    from pandas import DataFrame

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Results:
    campaign: Campaign
    runs: list[Run]
    """By policy, density and seed, whatever the order in which they finished."""
    resumed: int
    """How many of them the output folder already held."""
    model_digests: dict[str, str]
    """The SHA-256 of the model that each learned policy ran with."""
    baseline: str
    scenario: dict[str, Any]
    """Every setting of the scenario that ran, defaults included."""

    def summary(self, baseline: str | None = None) -> list[Summary]:
        return summarise(self.runs, baseline or self.baseline)

    def to_dataframe(self) -> "DataFrame":
        """One row for each run, as in `runs.csv`."""
        return _dataframe([run.row() for run in self.runs])

    def summary_dataframe(self, baseline: str | None = None) -> "DataFrame":
        return _dataframe([summary_row(summary) for summary in self.summary(baseline)])

    def pairs_dataframe(self) -> "DataFrame":
        return _dataframe([row for run in self.runs for row in run.pair_rows()])


def _dataframe(rows: list[dict[str, object]]) -> "DataFrame":
    try:
        from pandas import DataFrame
    except ImportError as error:
        raise InputError("a DataFrame needs pandas: pip install 'honor-xapp[sim]'") from error
    return DataFrame(rows)


def evaluate(
    campaign: Campaign,
    out: Path | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run a campaign, on all cores unless an executor is given. With `out` it can resume."""
    return _run(campaign, out and Path(out), executor, progress, record=False)


def evaluate_all(
    campaigns: Sequence[Campaign],
    out: Path | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> list[Results]:
    """Several campaigns on the same workers, with one count of progress. All are checked first."""
    sizes = [len(campaign.jobs()) for campaign in campaigns]
    results: list[Results] = []

    def advance(done: int, _: int) -> None:
        if progress:
            progress(sum(sizes[: len(results)]) + done, sum(sizes))

    with ExitStack() as stack:
        executor = executor or stack.enter_context(Pool())
        for campaign in campaigns:
            results.append(evaluate(campaign, out, executor, advance))
    return results


def collect(
    campaign: Campaign,
    out: Path,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Results:
    """As `evaluate`, and leave each run's trace in `out`."""
    return _run(campaign, Path(out), executor, progress, record=True)


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"--out {out}: cannot write there: {error.strerror}") from error


def _run(
    campaign: Campaign,
    out: Path | None,
    executor: Executor | None,
    progress: Progress | None,
    record: bool,
) -> Results:
    remote = isinstance(executor, Cluster)
    jobs, baseline = campaign.jobs(), campaign.baseline()
    scenario = load_scenario(jobs[0].spec.scenario).model_dump(mode="json")
    if not isinstance(executor, InProcess):
        for carried in {job.carried for job in jobs if job.carried}:
            carried.content  # noqa: B018 (what cannot be sent is refused before any run)
    per_policy = len(jobs) // len(campaign.policies)
    builds = {job.policy: job.build_on_disk() for job in jobs[::per_policy] if out or remote}
    jobs = [replace(j, record=record, build=builds.get(j.policy), remote=remote) for j in jobs]
    folder = out and _Folder(out)
    runs = {i: run for i, job in enumerate(jobs) if folder and (run := folder.find(job))}
    resumed = len(runs)
    # Each policy runs once before any runs twice, so that a broken one fails at the start.
    todo = sorted(set(range(len(jobs))) - set(runs), key=lambda i: (i % per_policy > 0, i))
    if progress:
        progress(resumed, len(jobs))
    with ExitStack() as stack:
        executor = executor or stack.enter_context(Pool())
        finished = stack.enter_context(closing(executor.map(run_job, [jobs[i] for i in todo])))
        for position, done in finished:
            runs[todo[position]] = done.run
            if folder:
                folder.keep(jobs[todo[position]], done)
            if progress:
                progress(len(runs), len(jobs))
    models = {job.policy: job.model.digest for job in jobs if job.model}
    # A kept run may have had the same settings under another name.
    ordered = [replace(runs[i], scenario=job.scenario_name) for i, job in enumerate(jobs)]
    return Results(campaign, ordered, resumed, models, baseline, scenario)


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        with writing_to(path):
            self._ledger = Ledger(path)

    def find(self, job: Job) -> Run | None:
        key = digest_of(job.inputs_digest(), job.build)
        if not job.record:
            return self._ledger.find(key)
        trace = self._path / job.trace_name()
        return self._ledger.find(key, file_digest(trace)) if trace.is_file() else None

    def keep(self, job: Job, done: Finished) -> None:
        with writing_to(self._path):
            digest = None
            if done.trace is not None:
                write_whole(trace := self._path / job.trace_name(), done.trace)
                digest = file_digest(trace)
            self._ledger.add(digest_of(job.inputs_digest(), done.build), done.run, digest)
