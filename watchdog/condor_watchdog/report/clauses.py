"""What a reason says beside its one wait. Each function gives a clause, or nothing."""

from __future__ import annotations

import signal

from ..probes.stacks import roles
from ..probes.waits.choice import Ranking, Standing
from ..probes.waits.facts import Wait
from ..probes.waits.picture import Picture
from ..text import listing, shorten_path
from .sentences import place, thread, who

_MOST_PLACES = 2
_MOST_RANK_GROUPS = 4


def parked(picture: Picture, wait: Wait) -> str:
    """A thread may be polling for those very threads. This continues its sentence."""
    others = (each for each in picture.account.waits if each.pid == wait.pid and each.kind in ("futex", "mutex"))
    other = next(others, None) if wait.kind == "polling" else None
    return f", while other threads wait as in {other.line}" if other else ""


def obstacle(picture: Picture, wait: Wait) -> str:
    for found in picture.account.obstacles:
        path = shorten_path(found.path)
        if found.pid == wait.pid and found.kind == "full":
            return f"there is no space left for {path}"
        if found.pid == wait.pid:
            holder = who(picture, found.holder) if found.holder else "another process"
            return f"it has {path} open, which {holder} has locked"
    return ""


def circle(picture: Picture, ranking: Ranking, wait: Wait) -> str:
    waits = ranking.circle(wait)
    if len(waits) <= 1:
        return "this is a deadlock" if waits else ""
    in_one_process = all(each.pid == wait.pid for each in waits)
    names = [thread(picture, each.pid, each.tid) if in_one_process else who(picture, each.pid) for each in waits]
    return f"this is a deadlock: {listing(names, 4)} wait for each other"


def java(picture: Picture, wait: Wait) -> str:
    if picture.runtime(wait.pid) != "jvm":
        return ""
    threads = [(each, picture.stack(each)) for each in picture.account.waits if each.pid == wait.pid]
    blocked = [_quoted(picture, each) for each, stack in threads if roles.is_on_monitor(stack)]
    if len(blocked) > 1:
        return f"the threads {listing(blocked, 4)} are all blocked on monitors, as in a deadlock"
    if not any(roles.awaits_jvm_end(stack) for _, stack in threads):
        return ""
    left = [
        _quoted(picture, each)
        for each, stack in threads
        if roles.runs_java(stack, picture.thread_name(each.pid, each.tid))
    ]
    return "main has ended, and other threads keep the JVM alive" + (f": {listing(left)}" if left else "")


def ranks(picture: Picture, ranking: Ranking, culprit: Wait) -> str:
    """Each rank's MPI call and line. Ranks that are at the same place are named together."""
    doing: dict[int, str] = {}
    for wait in sorted(ranking.waits, key=lambda wait: (not roles.mpi_call(picture.stack(wait)), wait is not culprit)):
        call, frame = roles.mpi_call(picture.stack(wait)), picture.own_frame(wait)
        if call or (frame and picture.rank(wait.pid) >= 0):
            doing.setdefault(wait.pid, " ".join(filter(None, [call and f"in {call}", frame and f"at {place(frame)}"])))
    if len(doing) < 2 and not any(text.startswith("in ") for text in doing.values()):
        return ""
    groups: dict[str, list[str]] = {}
    for pid in sorted(doing, key=lambda pid: (picture.rank(pid), pid)):
        name = f"rank {picture.rank(pid)} (pid {pid})" if picture.rank(pid) >= 0 else who(picture, pid)
        groups.setdefault(doing[pid], []).append(name)
    # Of many, the odd ones out tell most.
    kept = sorted(groups, key=lambda text: (text != doing.get(culprit.pid), len(groups[text])))[:_MOST_RANK_GROUPS]
    return ", ".join(
        f"{listing(names)} {'are' if names[1:] else 'is'} {text}" for text, names in groups.items() if text in kept
    )


def other_places(picture: Picture, ranking: Ranking, wait: Wait) -> str:
    """Where else the job's own code waits, in case the one wait is only an effect."""
    own = picture.own_frame(wait)
    places: dict[str, Wait] = {}
    for other in ranking.waits:
        frame = picture.own_frame(other)
        if frame and ranking.standing(other) != Standing.PARKED and not (own and place(frame) == place(own)):
            places.setdefault(place(frame), other)
    return " and ".join(
        f"{thread(picture, other.pid, other.tid) if other.pid == wait.pid else who(picture, other.pid)} is at {text}"
        for text, other in list(places.items())[:_MOST_PLACES]
    )


def deaths(picture: Picture) -> str:
    account, parts = picture.account, []
    for death in account.deaths[:1]:
        end = (
            f"was killed by {_signal_name(death.signal)}" if death.signal else f"has exited with status {death.status}"
        )
        more = f", and {len(account.deaths) - 1} more have died" if account.deaths[1:] else ""
        parts.append(f"{who(picture, death.pid)} {end}{more}")
    if count := account.memory_kills:
        parts.append(f"the kernel has killed {count} of the job's processes for lack of memory")
    return "; ".join(parts)


def _signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")


def _quoted(picture: Picture, wait: Wait) -> str:
    return f'"{picture.thread_name(wait.pid, wait.tid) or wait.tid}"'
