"""What a rule is, what it reads, and what it answers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from ..linux.proc import TICKS_PER_SECOND
from ..probes.base import Probe, Readings
from ..probes.processes.probe import activity_of
from ..probes.processes.second_look import Missed, SecondLook
from ..settings.setting import Options, Setting
from .clock import Clock, Interval

M = TypeVar("M")
Words = Callable[[Setting[Any]], str]  # a setting's value, for people

QUIET = "quiet"
FIRING = "firing"
UNKNOWN = "unknown"


class Seen(Readings):
    """All that one tick has seen."""

    interval = Interval()
    present = True  # the job has not exited
    paused = False  # by its own word, or suspended, or frozen
    declares_a_wait = False
    exited_by_itself = False
    wall_time = 0.0  # for the results only: no rule goes by it

    def latest_cores(self) -> float:
        """Less the rounding of /proc, which in a very short interval would look like a busy job."""
        activity = activity_of(self)
        if activity is None or self.interval.seconds <= 0:
            return 0.0
        return max(0.0, activity.cpu - 1 / TICKS_PER_SECOND) / self.interval.seconds


class Finding(NamedTuple):
    status: str = QUIET
    text: str = ""  # what was seen against which limit, or why nothing could be
    threads: tuple[int, ...] = ()  # those that it is about, if any
    call: str = ""  # that the first of them keeps making, where only the rule could see it


class Ask(NamedTuple):
    """For a dearer look. The engine takes it, and hands the answer to `conclude`."""

    look: Probe[Any, Any]
    # The job can feel it. So the second look comes first, and a hook that is killed meanwhile starts the rule afresh.
    disturbs: bool = False


class Rule(Generic[M]):
    """Keeps what it must remember in an M, a dataclass that starts afresh with each JobPid."""

    name: ClassVar[str]
    code: ClassVar[int]
    settings: ClassVar[tuple[Setting[Any], ...]]  # a bad value of any turns the rule off
    switch: ClassVar[Setting[Any]]  # the one that turns it on
    needs: ClassVar[tuple[type[Probe[Any, Any]], ...]]  # it is unknown, and not asked, unless all of these could see
    memory_kind: ClassVar[type[Any]]
    scope: ClassVar[Literal["any_node", "node_0", "all_nodes"]]  # where in a parallel job it must fire
    advice: ClassVar[str]  # for `why`

    fires_alone: ClassVar[bool] = False  # also under WatchdogRequire = "all"; it wins ties
    # WatchdogTimeout turns it on. Such rules count as one under "all", and among the nodes of a parallel job.
    covered: ClassVar[bool] = False
    reads_output: ClassVar[bool] = False  # even without a pattern, so `run` must let it see stdout and stderr
    waits_for_start: ClassVar[bool] = True  # WatchdogGrace and WatchdogStartPattern apply to it
    explains_itself: ClassVar[bool] = False  # its reason does not go on to say what the job waits for
    restarts_when_blind: ClassVar[bool] = False  # else its memory stands still while a probe cannot see
    # It asks for this look before it begins to fire. If `is_refuted_by` the answer, it starts afresh.
    second_look: ClassVar[type[Probe[Any, Any]] | None] = None
    key_in_format_1: ClassVar[str] = ""  # of its memory in the state

    def in_words(self, options: Options, words: Words) -> str:
        """For `check`. It completes "The job is stuck when ..."."""
        raise NotImplementedError

    def judge(self, options: Options, seen: Seen, memory: M) -> Finding | Ask:
        raise NotImplementedError

    def conclude(self, options: Options, answer: Any, memory: M) -> Finding:
        raise NotImplementedError

    def is_refuted_by(self, answer: Any) -> bool:
        raise NotImplementedError

    def spell(self, options: Options, memory: M) -> float:
        """The seconds that it has been timing. Back at 0, the job has recovered."""
        return memory.seconds if isinstance(memory, Clock) else 0

    def begins_spell(self, seen: Seen, spell: float) -> bool:
        """Whether this tick is the time for `StuckSince`, should the rule go on to fire."""
        return not spell


class ProcessRule(Rule[M]):
    """A rule about all of the job's processes."""

    scope = "all_nodes"  # ranks wait for each other, so one that waits tells nothing
    restarts_when_blind = True  # or the quiet moments of a job whose work is unseen would add up
    second_look = SecondLook

    def is_refuted_by(self, answer: Missed) -> bool:
        return answer.processes
