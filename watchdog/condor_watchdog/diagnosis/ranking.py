"""Orders a job's waits by how well each explains its hang, and finds a circle of them. This does no I/O."""

from __future__ import annotations

from enum import IntEnum

from ..linux.orphans import is_launcher
from ..probes.stacks import roles
from ..probes.stacks.model import OWN
from .snapshot import HangSnapshot, Wait, WaitKind

_CAUSES = (WaitKind.MOUNT, WaitKind.STOPPED, WaitKind.LOCK, WaitKind.NAMED_PIPE, WaitKind.FULL_PIPE)
_BLOCKED = (WaitKind.PEER, WaitKind.INPUT, WaitKind.MUTEX, WaitKind.FUTEX, WaitKind.OTHER)
_OCCUPIED = (WaitKind.POLLING, WaitKind.PIPE, WaitKind.FILTER, WaitKind.SOCKET)
_LONGEST_CIRCLE = 8
_DEEPEST = 8


class CulpritRank(IntEnum):
    """How well a wait explains a hang, best first. Without stacks there are only the first, third and last two."""

    CAUSE = 0
    BLOCKED_IN_OWN_CODE = 1
    BLOCKED = 2
    WORKER_THAT_POLLS = 3
    AWAITING_OTHERS_IN_OWN_CODE = 4
    POLLING_IN_OWN_CODE = 5
    REST = 6
    PARKED = 7


class Ranking:
    def __init__(self, snapshot: HangSnapshot) -> None:
        self._snapshot = snapshot
        waits = snapshot.report.waits
        # A process that only supervises others is no cause, whatever its threads are parked in.
        waiting = {wait.pid for wait in waits if wait.kind is WaitKind.CHILD}
        supervisors = waiting | {snapshot.processes[pid].parent for pid in waiting}
        # Nor is a pool of idle threads, as numerical libraries keep, while the main thread is at something else.
        occupied = {wait.pid for wait in waits if wait.tid == wait.pid and wait.kind in _OCCUPIED}
        self._elsewhere = supervisors | occupied
        self._wrappers = find_wrappers(snapshot)
        self._hindered = {obstacle.pid for obstacle in snapshot.report.obstacles}
        self._held_up = _held_up_by_peers(waits)
        self._is_joined = any(snapshot.own_frame(wait) and roles.joins(snapshot.stack(wait)) for wait in waits)
        mains = (each for each in waits if snapshot.thread_name(each.pid, each.tid) == "main")
        self._joined_in_java = {each.pid for each in mains if roles.joins_in_java(snapshot.stack(each))}
        self.waits = sorted(waits, key=self._key)

    def standing(self, wait: Wait) -> CulpritRank:
        snapshot, stack = self._snapshot, self._snapshot.stack(wait)
        if is_launcher(snapshot.processes[wait.pid].name) or (wait.awaits_signals() and not stack.own_frame()):
            return CulpritRank.PARKED
        if wait.pid in snapshot.report.monitors:
            return CulpritRank.PARKED
        if wait.kind is WaitKind.FULL_PIPE and self._held_up.intersection(wait.holders):
            return CulpritRank.REST  # as `tar` is, whose `curl` cannot send
        if wait.kind in _CAUSES or (wait.is_napping() and wait.pid in self._hindered):
            return CulpritRank.CAUSE
        if wait.pid in snapshot.stacks and wait.tid in snapshot.stacks[wait.pid].deadlocked:
            return CulpritRank.CAUSE
        if wait.tid in self._wrappers:
            return CulpritRank.PARKED
        if snapshot.runtime(wait.pid) == "jvm" and wait.kind is WaitKind.FUTEX:
            return self._of_java(wait)
        if stack.own_frame():
            return self._of_own_code(wait)
        # A library's background thread, a pool's idle worker, or an event loop that keeps its connections open.
        in_background = bool(stack.frames()) and wait.tid != wait.pid
        is_parked = wait.pid in self._elsewhere or in_background or roles.waits_for_others(stack)
        if wait.kind is WaitKind.FUTEX and is_parked:
            return CulpritRank.PARKED
        is_event_loop = wait.kind is WaitKind.PEER and wait.woken and wait.targets > 2
        if is_event_loop or (wait.kind is WaitKind.OTHER and in_background):
            return CulpritRank.REST
        return CulpritRank.BLOCKED if wait.kind in _BLOCKED else CulpritRank.REST

    def circle(self, start: Wait) -> list[Wait]:
        """Returns the waits that lead from this one back to it, each for the next alone. Empty if they do not."""
        best = {wait.pid: wait for wait in reversed(self.waits)}
        path = [start]
        while len(path) <= _LONGEST_CIRCLE:
            wait = path[-1]
            if wait.owner == start.tid or (len(path) > 1 and wait.holders == [start.pid] and wait.targets <= 1):
                return [] if any(each.woken and each.kind is not WaitKind.MUTEX for each in path) else path
            alone = len(wait.holders) == 1 and wait.targets <= 1 and wait.holders != [wait.pid]
            following = self._snapshot.waits.get(wait.owner) or (best.get(wait.holders[0]) if alone else None)
            if following is None:
                break
            path.append(following)
        return []

    def _key(self, wait: Wait) -> tuple[int, int, bool]:
        standing = self.standing(wait)
        if standing == CulpritRank.PARKED:
            return CulpritRank.REST, WaitKind.CHILD, wait.awaits_signals()
        # Where all wait for each other, the first to do so speaks for the job.
        are_alike = standing in (CulpritRank.AWAITING_OTHERS_IN_OWN_CODE, CulpritRank.POLLING_IN_OWN_CODE)
        return standing, 0 if are_alike else wait.kind, self._snapshot.own_frame(wait) is None

    def _of_own_code(self, wait: Wait) -> CulpritRank:
        stack = self._snapshot.stack(wait)
        if wait.kind in (WaitKind.CHILD, WaitKind.FILTER, WaitKind.RUNNING) and not wait.is_napping():
            return CulpritRank.REST
        awaits = roles.waits_for_others(stack)
        if wait.is_napping() and not awaits:
            is_worker = roles.runs_a_task(stack) or (self._is_joined and roles.was_started(stack))
            return CulpritRank.WORKER_THAT_POLLS if is_worker else CulpritRank.POLLING_IN_OWN_CODE
        if (wait.kind in _BLOCKED and not (awaits and wait.kind is WaitKind.FUTEX)) or roles.runs_a_task(stack):
            return CulpritRank.BLOCKED_IN_OWN_CODE
        is_idle_helper = wait.kind is WaitKind.FUTEX and wait.tid != wait.pid and wait.pid in self._elsewhere
        return CulpritRank.PARKED if is_idle_helper else CulpritRank.AWAITING_OTHERS_IN_OWN_CODE

    def _of_java(self, wait: Wait) -> CulpritRank:
        if roles.is_on_monitor(self._snapshot.stack(wait)):
            return CulpritRank.BLOCKED_IN_OWN_CODE
        stack = self._snapshot.stack(wait)
        if wait.pid in self._joined_in_java and stack.own_frame() and not roles.joins_in_java(stack):
            return CulpritRank.WORKER_THAT_POLLS
        is_main = self._snapshot.thread_name(wait.pid, wait.tid) == "main" and wait.pid not in self._elsewhere
        return CulpritRank.AWAITING_OTHERS_IN_OWN_CODE if is_main else CulpritRank.PARKED


def _held_up_by_peers(waits: list[Wait]) -> set[int]:
    """Returns the processes that wait for a peer, or to write to one that does."""
    found = {wait.pid for wait in waits if wait.kind is WaitKind.PEER and wait.tid == wait.pid}
    for _ in range(_DEEPEST):
        found |= {wait.pid for wait in waits if wait.kind is WaitKind.FULL_PIPE and found.intersection(wait.holders)}
    return found


def find_wrappers(snapshot: HangSnapshot) -> set[int]:
    """Returns the processes that poll only because they watch a task, which sleeps or polls in its turn."""
    children: dict[int, list[int]] = {}
    for process in snapshot.processes.values():  # the oldest first
        children.setdefault(process.parent, []).append(process.pid)

    def naps(pid: int, depth: int) -> bool:
        if (wait := snapshot.waits.get(pid)) is None:
            return False
        if wait.kind is WaitKind.CHILD:  # as `timeout` and `time` are
            return depth < _DEEPEST and any(naps(child, depth + 1) for child in children.get(pid, []))
        return wait.kind is WaitKind.SLEEP or (wait.is_napping() and snapshot.own_frame(wait) is not None)

    wrappers = set()
    for wait in (each for each in snapshot.report.waits if each.tid == each.pid and each.is_napping()):
        tasks, own = children.get(wait.pid, []), _program(snapshot, wait)
        if tasks and snapshot.processes[tasks[-1]].name == "sleep" and snapshot.runtime(wait.pid) != "python":
            tasks = tasks[:-1]  # a shell's own pause
        if any(naps(task, 0) and _program(snapshot, snapshot.waits[task]) != own for task in tasks):
            wrappers.add(wait.pid)
    return wrappers


def _program(snapshot: HangSnapshot, wait: Wait) -> str:
    """Returns a process's outermost script, else its name. A mere fork has its parent's."""
    frames = [frame for frame in snapshot.stack(wait).python if frame.origin == OWN]
    return frames[-1].source if frames else snapshot.processes[wait.pid].name
