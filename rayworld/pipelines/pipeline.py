"""What a command must say about itself. Grids, resuming, locking and scheduling are then the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from rayworld.base.errors import InputError
from rayworld.base.settings import Settings, setting
from rayworld.data.storage import Location
from rayworld.data.study import RUNS, Record
from rayworld.report.summary import Summary

if TYPE_CHECKING:
    from rayworld.report.progress import Display
    from rayworld.runtime.actors import Site
    from rayworld.runtime.cluster import Capacity
    from rayworld.runtime.stages import Crew

Values = dict[str, Any]
"""Settings by their dotted names."""
Exhibits = Mapping[str, Callable[[], bytes | None]]
"""A finished run's pictures, by caption."""


@dataclass(frozen=True, kw_only=True)
class Placement(Settings):
    """Settings that decide where a study runs, and not what it finds."""

    out: str = setting("", "the study's folder or s3:// address; by default under $RAYWORLD_OUT, or ~/rayworld-runs")
    cpus: int = setting(0, "the most cores to use; 0 is all that there are", within=(0, 100_000))
    gpus: float = setting(
        -1.0, "GPUs that the learners share, even if yet to be started; -1 is those present", within=(-1, 10_000)
    )

    def require_cores(self, threads: int) -> None:
        if 0 < self.cpus < threads:
            raise InputError(f"train.threads is {threads}, which is more than cpus, {self.cpus}")


class Recipe(Protocol):
    """One run's checked settings, and whatever else checking them has found."""

    @property
    def settings(self) -> Settings: ...


@dataclass(frozen=True)
class Home:
    """A run's place in its study."""

    out: Location
    path: str
    relatives: tuple[Location, ...] = ()  # Earlier runs of its lineage, whose work it may take over.

    @property
    def name(self) -> str:
        return self.path.removeprefix(f"{RUNS}/")

    @property
    def folder(self) -> Location:
        return self.out / self.path


class Work(NamedTuple):
    runs: list[Callable[["Crew"], dict[str, Any]]]  # Each does what is left of a run, and returns what it measured.
    threads: int = 1  # The fewest cores that a run needs at once.
    datasets: Collection[Location] = ()  # The user's own, which every node must see.
    prepare: Callable[["Site", "Capacity", "Display"], None] | None = None  # Done once, before any run.


class Pipeline(ABC):
    name: ClassVar[str]
    purpose: ClassVar[str]
    usage: ClassVar[str]
    settings: ClassVar[type[Settings]]
    naming: ClassVar[tuple[str, ...]]  # Settings that a run's label shows and its record repeats.
    free_axes: ClassVar[tuple[str, ...]]  # Any study can be extended along these.
    budgets: ClassVar[tuple[str, ...]]  # Raising one of these extends a run.
    headline: ClassVar[str]  # The measurement that Tune's status table shows.
    costs: ClassVar[tuple[str, ...]]  # Measurements of what a run spent; the first is of the game.
    paths: ClassVar[tuple[str, ...]] = ()  # Settings that name files.
    shorthands: ClassVar[Mapping[tuple[str, str], Sequence[str]]] = {}  # A setting's word that stands for several.
    implied: ClassVar[Mapping[str, Mapping[str, Values]]] = {}  # Defaults that each value of a setting brings.
    governed: ClassVar[Mapping[str, Collection[str]]] = {}  # Settings that vary too, in a study that varies this one.

    @abstractmethod
    def recipes(self, choices: Iterable[Values], placement: Placement) -> Sequence[Recipe]:
        """One for each combination of the settings that the user stated. All bad input is refused here."""

    @abstractmethod
    def label(self, settings: Values) -> str:
        """The start of a run's name."""

    @abstractmethod
    def lineage(self, settings: Values) -> str:
        """Runs of one lineage pass through the same checkpoints."""

    @abstractmethod
    def files(self, settings: Values) -> list[str]:
        """What a finished run's folder must hold."""

    @abstractmethod
    def work(self, runs: list[tuple[Any, Home]]) -> Work:
        """Takes recipes of this pipeline's own kind. Only this may import Ray."""

    @abstractmethod
    def summary(self, out: Location, finished: list[Record], requested: list[Record]) -> Summary:
        """`finished` is of the whole study, and is never empty; `requested` is what this command asked for."""

    @abstractmethod
    def exhibits(self, folder: Location, run: Record, *, is_first: bool) -> Exhibits:
        """For a report. Those that are slow to make are only for its first run."""


class Operand(NamedTuple):
    name: str
    meaning: str
    number: str | None = None  # As argparse's `nargs`.


class Tool(ABC):
    """A command that runs in this process, and keeps no study."""

    name: ClassVar[str]
    purpose: ClassVar[str]
    settings: ClassVar[type[Settings]]
    operands: ClassVar[tuple[Operand, ...]] = ()
    axes: ClassVar[tuple[str, ...]] = ()  # Settings that are stated as lists of values.
    run: Callable[..., str]  # Takes the settings as typed, and the operands by name. Returns what to print.
