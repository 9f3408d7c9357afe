"""What a diagnosis knows beside its one thread. Each note is plain data, and may point to a cause. This does no I/O."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Union

from ..cause import Cause
from ..probes.stacks import roles
from ..probes.stacks.model import Frame
from .log_tails import Ending
from .ranking import CulpritRank, Ranking
from .snapshot import DeadChild, HangSnapshot, Obstacle, Wait, WaitKind

_MOST_PLACES = 2
_MOST_RANK_GROUPS = 4


class Group(Enum):
    PARKED = auto()  # a thread of the same process, for which the polling one may be waiting
    DEADLOCK = auto()  # waits that lead back to the first, each for the next alone
    ON_MONITORS = auto()  # Java threads, each of which waits to enter a monitor
    JAVA_DEADLOCK = auto()  # as the JVM itself has found
    AWAITS_INPUT = auto()  # an interpreter that reads its stdin, which the thread's process holds
    AFTER_MAIN = auto()  # the threads that keep a JVM alive after its main method has returned
    ELSEWHERE = auto()  # other places where the job's own code waits, in case the one wait is only an effect


class Threads(NamedTuple):
    group: Group
    waits: list[Wait]


class PeerStatus(NamedTuple):
    """Whether the peer that the thread waits for has sent anything in the later half of the timeout."""

    answers: bool


class Caller(NamedTuple):
    """The script that waits for the thread's process, where no line of it is known."""

    pid: int


class Forked(NamedTuple):
    """The process of which the thread's is a fork, without the threads that it waits for."""

    parent: int


class RankGroup(NamedTuple):
    """The ranks that are in one MPI call, at one place."""

    call: str
    frame: Frame | None
    pids: list[int]
    doing: str = ""  # a key of RANK_VERBS, where the rule knows


class Ranks(NamedTuple):
    groups: list[RankGroup]

    def shows(self, frame: Frame | None) -> bool:
        """Returns whether the place is told here, so that it need not be told again."""
        return frame is None or any(group.frame and group.frame.place == frame.place for group in self.groups)


class DeadChildren(NamedTuple):
    children: list[DeadChild]


class MemoryKills(NamedTuple):
    processes: int


class LogEnding(NamedTuple):
    ending: Ending
    path: str


Note = Union[Threads, Obstacle, Ranks, DeadChildren, MemoryKills, LogEnding, PeerStatus, Caller, Forked]


class Role(Enum):
    """The part that the thread has in a hang."""

    WAITING = auto()
    BUSY = auto()
    NAMED_BY_RULE = auto()  # the rule's own words say what it does


@dataclass
class Diagnosis:
    cause: Cause | None
    thread: Wait | None  # `Reason`, `Where`, `Evidence` and `Syscall` all speak of this one
    role: Role
    frame: Frame | None  # the thread's innermost one in the job's own code
    notes: list[Note]

    def waits_for(self) -> str:
        """Returns the peer, the mount or the locked file, if there is one."""
        wait = self.thread if self.role is Role.WAITING else None
        if wait and wait.kind in (WaitKind.PEER, WaitKind.MOUNT, WaitKind.LOCK):
            return wait.peers[0] if wait.kind is WaitKind.PEER else wait.subject
        return next((note.path for note in self.notes if isinstance(note, Obstacle) and note.kind != "full"), "")


def cause_of_note(note: Note) -> Cause | None:
    if isinstance(note, Obstacle):
        return Cause.FULL_DISK if note.kind == "full" else Cause.LOCK
    if isinstance(note, Forked):
        return Cause.FORK
    if isinstance(note, LogEnding):
        return Cause.FULL_DISK if note.ending is Ending.FULL_DISK else Cause.LOGGED_ERROR
    if isinstance(note, Ranks):
        return Cause.MPI if any(group.call for group in note.groups) else None
    if isinstance(note, Threads) and note.group in (Group.DEADLOCK, Group.ON_MONITORS, Group.JAVA_DEADLOCK):
        return Cause.DEADLOCK
    if isinstance(note, (DeadChildren, MemoryKills)):
        return Cause.KILLED_WORKER
    return Cause.MAIN_ENDED if isinstance(note, Threads) and note.group is Group.AFTER_MAIN else None


def find_parked_thread(snapshot: HangSnapshot, wait: Wait) -> Threads | None:
    siblings = (each for each in snapshot.report.waits if each.pid == wait.pid)
    others = (each for each in siblings if each.kind in (WaitKind.FUTEX, WaitKind.MUTEX))
    other = next(others, None) if wait.kind is WaitKind.POLLING else None
    return Threads(Group.PARKED, [other]) if other else None


def find_peer_status(wait: Wait, timeout: float) -> PeerStatus | None:
    return PeerStatus(wait.peer_silent_for < timeout / 2) if timeout and wait.peer_silent_for is not None else None


def find_fork(snapshot: HangSnapshot, wait: Wait) -> Forked | None:
    return Forked(wait.forked_from) if wait.forked_from and roles.waits_in_a_library(snapshot.stack(wait)) else None


def find_prompt(snapshot: HangSnapshot, wait: Wait) -> Threads | None:
    readers = (each for each in snapshot.report.waits if each.kind is WaitKind.FILTER and wait.pid in each.holders)
    reader = next((each for each in readers if each.pid != wait.pid and str(each.pid) in snapshot.report.scripts), None)
    return Threads(Group.AWAITS_INPUT, [reader]) if reader else None


def find_caller(snapshot: HangSnapshot, wait: Wait) -> Caller | None:
    scripts = snapshot.report.scripts
    caller = next((pid for pid in snapshot.ancestors(wait.pid) if scripts.get(str(pid))), 0)
    kinds = (WaitKind.CHILD, WaitKind.PIPE, WaitKind.POLLING)
    is_waiting = caller in snapshot.waits and snapshot.waits[caller].kind in kinds
    has_own_frame = is_waiting and snapshot.own_frame(snapshot.waits[caller])
    is_told = scripts.get(str(wait.pid)) or snapshot.place_of(wait) or has_own_frame
    return Caller(caller) if is_waiting and not is_told else None


def find_java_hang(snapshot: HangSnapshot, wait: Wait) -> Threads | None:
    if snapshot.runtime(wait.pid) != "jvm":
        return None
    threads = [(each, snapshot.stack(each)) for each in snapshot.report.waits if each.pid == wait.pid]
    if deadlocked := [each for each, _ in threads if each.tid in snapshot.stacks[wait.pid].deadlocked]:
        return Threads(Group.JAVA_DEADLOCK, deadlocked)
    blocked = [each for each, stack in threads if roles.is_on_monitor(stack)]
    if len(blocked) > 1:
        return Threads(Group.ON_MONITORS, blocked)
    if not any(roles.awaits_jvm_end(stack) for _, stack in threads):
        return None
    alive = [each for each, stack in threads if roles.runs_java(stack, snapshot.thread_name(each.pid, each.tid))]
    return Threads(Group.AFTER_MAIN, alive)


def find_ranks(snapshot: HangSnapshot, ranking: Ranking, culprit: Wait, states: Mapping[int, str]) -> Ranks | None:
    """Returns each rank's MPI call and line, with the ranks that are at one place together."""
    doing: dict[int, tuple[str, Frame | None]] = {}
    for wait in sorted(ranking.waits, key=lambda wait: (not roles.mpi_call(snapshot.stack(wait)), wait is not culprit)):
        call, frame = roles.mpi_call(snapshot.stack(wait)), snapshot.own_frame(wait)
        if call or wait.pid in states or (frame and snapshot.rank(wait.pid) >= 0):
            doing.setdefault(wait.pid, (call, frame))
    has_places = len(doing) > 1 and any(frame for _, frame in doing.values())
    if not (has_places or any(call for call, _ in doing.values())):
        return None
    groups: dict[object, RankGroup] = {}
    for pid in sorted(doing, key=lambda pid: (snapshot.rank(pid), pid)):
        call, frame = doing[pid]
        key = call, frame and frame.place, states.get(pid)
        groups.setdefault(key, RankGroup(call, frame, [], states.get(pid, ""))).pids.append(pid)
    # Of many, the odd ones out tell most.
    kept = sorted(groups.values(), key=lambda each: (culprit.pid not in each.pids, len(each.pids)))[:_MOST_RANK_GROUPS]
    return Ranks([group for group in groups.values() if group in kept])


def find_other_places(snapshot: HangSnapshot, ranking: Ranking, wait: Wait) -> Threads | None:
    own = snapshot.place_of(wait)
    places: dict[object, Wait] = {}
    for other in ranking.waits:
        frame = snapshot.own_frame(other)
        if frame and ranking.standing(other) != CulpritRank.PARKED and not (own and frame.place == own.place):
            places.setdefault(frame.place, other)
    return Threads(Group.ELSEWHERE, list(places.values())[:_MOST_PLACES]) if places else None
