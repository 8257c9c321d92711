"""What a batch asks of a worker, and what comes back."""

from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from slicechat.analysis.first_look import FirstLook
from slicechat.analysis.pipeline import Analyzer
from slicechat.analysis.result import Analysis, Settings
from slicechat.errors import SlicechatError, describe
from slicechat.packs.manifest import Pack
from slicechat.packs.store import find_pack
from slicechat.progress import Progress
from slicechat.tables import ListedSlide

REFUSALS = (SlicechatError, OSError, MemoryError)


@dataclass(frozen=True)
class Job:
    """One slide, or the slides of one case."""

    slides: list[ListedSlide]
    subject: dict[str, str]  # how a line of JSON names it
    output: Path | None = None
    crashes: dict[int, str] = field(default_factory=dict)  # slides not to open again, and why
    is_trial: bool = False  # only analyse, to learn which slide of a case crashes


@dataclass(frozen=True)
class Outcome:
    record: dict[str, Any]
    text: str
    rows: list[dict[str, Any]]  # of the summary, one a slide; a bad slide's has `error`
    notices: list[str] = field(default_factory=list)
    resumed: bool = False

    @property
    def errors(self) -> list[str]:
        return [row["error"] for row in self.rows if "error" in row]


class Work(ABC):
    """One command's function for a job. A worker makes one, and so loads each model once."""

    def __init__(self, args: Namespace, pack: Pack | None = None) -> None:
        self.args, self.pack = args, pack or find_pack(args.model)
        self.analyzer = Analyzer(self.pack, args.device)
        self.on_look: Callable[[FirstLook], None] | None = None

    @abstractmethod
    def run(self, job: Job, progress: Progress) -> Outcome: ...

    def sources(self) -> list[Path]:
        """The files besides the slides that results depend on."""
        files = self.pack.folder.rglob("*")
        return sorted(path for path in files if path.is_file() and path.name != "README.md")

    def analyse(self, slide: ListedSlide, progress: Progress) -> Analysis:
        settings = settings_of(self.args, slide.mpp)
        return self.analyzer.analyze(slide.path, settings, progress, self.on_look)

    def attempt(self, job: Job, progress: Progress) -> Outcome:
        try:
            if job.is_trial:
                self.analyse(job.slides[0], progress)
                return Outcome({}, "", [])
            return self.run(job, progress)
        except REFUSALS as error:
            return failure(job, [describe(error)] * len(job.slides))


def failure(job: Job, errors: list[str]) -> Outcome:
    record = job.subject and {**job.subject, "error": " ".join(dict.fromkeys(errors))}
    return Outcome(record, "", [{"error": error} for error in errors])


def settings_of(args: Namespace, listed_mpp: float | None = None) -> Settings:
    """A scale listed for one slide wins over --mpp."""
    return Settings(
        mpp=args.mpp if listed_mpp is None else listed_mpp,
        keep=args.keep,
        device=args.device,
        sensitivity=args.sensitivity,
        include_marks=args.include_marks,
    )
