"""Orders a job's waits by how well each explains its hang, and finds a circle of them. This does no I/O."""

from __future__ import annotations

from enum import IntEnum

from ...linux.discovery import is_launcher
from ..stacks import roles
from .facts import RANKING, Wait
from .picture import Picture
from .wrappers import find_wrappers

_CAUSES = ("mount", "stopped", "lock", "named pipe", "full pipe")
_BLOCKED = ("peer", "input", "mutex", "futex", "other")
_LONGEST_CIRCLE = 8


class Standing(IntEnum):
    """Best first. Without stacks there are only the first, the third and the last two."""

    CAUSE = 0
    BLOCKED_IN_OWN_CODE = 1
    BLOCKED = 2
    WORKER_THAT_POLLS = 3
    AWAITING_OTHERS_IN_OWN_CODE = 4
    POLLING_IN_OWN_CODE = 5
    REST = 6
    PARKED = 7


class Ranking:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        waits = picture.account.waits
        # A process that only supervises others is no cause, whatever its threads are parked in.
        waiting = {wait.pid for wait in waits if wait.kind == "child"}
        supervisors = waiting | {picture.processes[pid].parent for pid in waiting}
        # Nor is a pool of idle threads, as numerical libraries keep, while the main thread is at something else.
        occupied = {
            wait.pid for wait in waits if wait.tid == wait.pid and wait.kind in ("polling", "pipe", "filter", "socket")
        }
        self._elsewhere = supervisors | occupied
        self._wrappers = find_wrappers(picture)
        self._hindered = {obstacle.pid for obstacle in picture.account.obstacles}
        self._is_joined = any(picture.own_frame(wait) and roles.joins(picture.stack(wait)) for wait in waits)
        self.waits = sorted(waits, key=self._key)

    def standing(self, wait: Wait) -> Standing:
        picture, stack = self._picture, self._picture.stack(wait)
        if is_launcher(picture.processes[wait.pid].name):
            return Standing.PARKED
        if wait.kind in _CAUSES or (wait.is_napping() and wait.pid in self._hindered):
            return Standing.CAUSE
        if wait.tid in self._wrappers:
            return Standing.PARKED
        if picture.runtime(wait.pid) == "jvm" and wait.kind == "futex":
            return self._of_java(wait)
        if stack.own_frame():
            return self._of_own_code(wait)
        # A library's background thread, a pool's idle worker, or an event loop that keeps its connections open.
        in_background = bool(stack.frames()) and wait.tid != wait.pid
        if wait.kind == "futex" and (wait.pid in self._elsewhere or in_background or roles.waits_for_others(stack)):
            return Standing.PARKED
        if (wait.kind == "other" and in_background) or (wait.kind == "peer" and wait.woken and wait.targets > 2):
            return Standing.REST
        return Standing.BLOCKED if wait.kind in _BLOCKED else Standing.REST

    def circle(self, start: Wait) -> list[Wait]:
        """The waits that lead from this one back to it, each for the next alone. Empty if they do not."""
        best = {wait.pid: wait for wait in reversed(self.waits)}
        path = [start]
        while len(path) <= _LONGEST_CIRCLE:
            wait = path[-1]
            if wait.owner == start.tid or (len(path) > 1 and wait.holders == [start.pid] and wait.targets <= 1):
                return [] if any(each.woken and each.kind != "mutex" for each in path) else path
            alone = len(wait.holders) == 1 and wait.targets <= 1 and wait.holders != [wait.pid]
            following = self._picture.waits.get(wait.owner) or (best.get(wait.holders[0]) if alone else None)
            if following is None:
                break
            path.append(following)
        return []

    def _key(self, wait: Wait) -> tuple[int, int, bool]:
        standing = self.standing(wait)
        if standing == Standing.PARKED:
            return Standing.REST, RANKING.index("child"), False
        # Where all wait for each other, the first to do so speaks for the job.
        kind = (
            0
            if standing in (Standing.AWAITING_OTHERS_IN_OWN_CODE, Standing.POLLING_IN_OWN_CODE)
            else RANKING.index(wait.kind)
        )
        return standing, kind, self._picture.own_frame(wait) is None

    def _of_own_code(self, wait: Wait) -> Standing:
        stack = self._picture.stack(wait)
        if wait.kind in ("child", "filter", "running") and not wait.is_napping():
            return Standing.REST
        awaits = roles.waits_for_others(stack)
        if wait.is_napping() and not awaits:
            is_worker = roles.runs_a_task(stack) or (self._is_joined and roles.was_started(stack))
            return Standing.WORKER_THAT_POLLS if is_worker else Standing.POLLING_IN_OWN_CODE
        if (wait.kind in _BLOCKED and not (awaits and wait.kind == "futex")) or roles.runs_a_task(stack):
            return Standing.BLOCKED_IN_OWN_CODE
        is_idle_helper = wait.kind == "futex" and wait.tid != wait.pid and wait.pid in self._elsewhere
        return Standing.PARKED if is_idle_helper else Standing.AWAITING_OTHERS_IN_OWN_CODE

    def _of_java(self, wait: Wait) -> Standing:
        if roles.is_on_monitor(self._picture.stack(wait)):
            return Standing.BLOCKED_IN_OWN_CODE
        is_main = self._picture.thread_name(wait.pid, wait.tid) == "main" and wait.pid not in self._elsewhere
        return Standing.AWAITING_OTHERS_IN_OWN_CODE if is_main else Standing.PARKED
