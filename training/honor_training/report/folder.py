"""Writes a report's files, and replaces only those that the same job wrote."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from honor.files import write_whole
from honor_training.campaign.runner import writing_to
from honor_training.outputs import Outputs

if TYPE_CHECKING:
    from honor_training.report.page import Page

PAGE = "report.html"
FIGURES = "report-figures"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReportFolder:
    path: Path
    job: Mapping[str, str]
    """What another command must share to replace these files."""
    names: Collection[str]
    """Of the files beside the page and its figures."""
    force: bool = False

    def check(self) -> None:
        """Call it before the runs too, so that a refusal costs no time."""
        if not self.force:
            with writing_to(self.path):
                self._outputs.check([*(self.path / n for n in (*self.names, PAGE)), *self._figures])

    def write(self, texts: Mapping[str, str], page: Callable[[], "Page"]) -> list[Path]:
        """Returns the files, and the folder of figures."""
        self.check()
        contents = {self.path / name: text.encode() for name, text in texts.items()}
        written = list(contents)
        if find_spec("matplotlib"):
            drawn = page()
            contents[self.path / PAGE] = drawn.html().encode()
            contents |= {self.path / FIGURES / n: data for n, data in drawn.figure_files.items()}
            written += [self.path / FIGURES] if drawn.figure_files else []
            written.append(self.path / PAGE)
        else:
            log.warning("%s needs matplotlib: pip install 'honor-xapp[report]' and run again", PAGE)
        with writing_to(self.path):
            if not self.force:  # The check has shown that they are an earlier report's.
                for stale in {*self._figures, *(self.path / n for n in self.names)} - set(contents):
                    stale.unlink(missing_ok=True)
            for path, content in contents.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(path, content)
            self._outputs.claim(contents)
        return written

    @property
    def _outputs(self) -> Outputs:
        return Outputs(self.path / ".results.json", self.job)

    @property
    def _figures(self) -> list[Path]:
        return [p for kind in ("svg", "pdf") for p in (self.path / FIGURES).glob(f"*.{kind}")]
