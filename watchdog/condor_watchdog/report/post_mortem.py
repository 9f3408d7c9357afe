"""The text of the post-mortem. It is for the job's owner alone, and has no environment and no variable's value."""

from __future__ import annotations

import os
import re
import time
from dataclasses import dataclass

from .. import limits
from ..condor.job import Job
from ..probes.remains import Tail
from ..probes.stacks.model import INHERITED, OWN, Frame, Stack
from ..probes.waits.facts import Wait
from ..probes.waits.picture import Picture
from ..text import clean, listing, shorten
from .post_mortem_file import first_line
from .results import Verdict
from .sentences import thread, who
from .tree import TreeEntry

_LINE_CHARACTERS = 1200
_EVENTS = 30
_EVENT = re.compile(r"[\d-]+ [\d:]+ (State|Problem|Reason): (.*)")
_ROOM_FOR_PROCESSES, _ROOM_FOR_THREADS, _ROOM_FOR_SHORT = (limits.POST_MORTEM_BYTES // part for part in (8, 3, 20))


@dataclass
class Exhibits:
    picture: Picture
    waits: list[Wait]  # best first
    tree: list[TreeEntry]
    command_lines: dict[str, str]
    tails: list[Tail]
    stacks_failure: str
    hook_log: str
    other_nodes: dict[int, str]


def compose(job: Job, verdict: Verdict, found: Exhibits) -> str:
    head = [
        first_line(job.ad.integer("ClusterId"), job.ad.integer("ProcId"), job.start_date),
        "",
        f"Reason: {verdict.reason}",
    ]
    head += [f"Where:  {verdict.where}"] * bool(verdict.where)
    head += [f"Rule:   {verdict.rule} ({verdict.code})", f"Host:   {os.uname().nodename}"]
    if job.node is not None:
        head.append(f"Nodes:  this covers node {job.node} of {job.nodes}; of the others only what they reported")
    text = _fitted(head, _ROOM_FOR_SHORT)
    reported = [f"node {node}: {told}" for node, told in found.other_nodes.items() if told]
    text += _section("Other nodes", reported, _ROOM_FOR_SHORT) if reported else ""
    text += _section("Time line", _time_line(job, found.hook_log), _ROOM_FOR_SHORT)
    text += _section("Processes", _processes(found), _ROOM_FOR_PROCESSES)
    text += _section("Threads, innermost call first; * marks the job's own code", _threads(found), _ROOM_FOR_THREADS)
    for left, tail in zip(range(len(found.tails), 0, -1), found.tails):
        room = (limits.POST_MORTEM_BYTES - len(text.encode())) // left - 2 * _LINE_CHARACTERS
        title = f"The end of {shorten(tail.path, 300)}, last written {_stamp(tail.mtime)}"
        text += _section(title, tail.lines or ["(empty)"], room, keep_end=True)
    if job.output_hidden:
        text += "\nOutput that is streamed or goes to /dev/null cannot be shown here.\n"
    return text


def _time_line(job: Job, hook_log: str) -> list[str]:
    latest: dict[str, str] = {}
    events = []
    for event in filter(None, map(_EVENT.match, hook_log.split("\n"))):
        if latest.get(event[1]) != event[2]:  # the log repeats what could not be delivered
            latest[event[1]] = event[2]
            events.append(shorten(event[0], 250))
    started = [f"{_stamp(job.start_date)} The run started"] if job.start_date else []
    return [*started, *events[-_EVENTS:], f"{_stamp(time.time())} Found stuck (all times are {time.strftime('%Z')})"]


def _processes(found: Exhibits) -> list[str]:
    lines = []
    for each in found.tree:
        command = found.command_lines.get(str(each.pid)) or f"[{each.name}]"
        lines.append(f"{'  ' * min(each.depth, 30)}{each.pid} {each.state} {command}")
    more = len(found.picture.processes) - len(lines)
    return (lines or ["None was in sight."]) + [f"and {more} more"] * (more > 0)


def _threads(found: Exhibits) -> list[str]:
    picture = found.picture
    groups: dict[tuple[str, ...], list[Wait]] = {}
    for wait in found.waits:
        frames = _frames(picture.stack(wait))
        groups.setdefault((wait.call or wait.kind, *frames) if frames else (wait.line,), []).append(wait)
    lines = [f"Stacks are missing: {found.stacks_failure}.", ""] * bool(found.stacks_failure)
    for (_, *frames), waits in groups.items():
        names = [f"{thread(picture, each.pid, each.tid)} of {who(picture, each.pid)}" for each in waits]
        lines += [f"{len(waits)} threads: {listing(names, 12)}" if waits[1:] else names[0]]
        lines += [f"    {waits[0].line or 'running'}", *frames, ""]
    return lines[:-1]


def _frames(stack: Stack) -> list[str]:
    native = stack.before_interpreter()
    lines = [_frame(frame) for frame in native + stack.python if frame.origin != INHERITED]
    return lines + ["    (the rest cannot be told)"] * bool(native and not stack.python and not stack.complete)


def _frame(frame: Frame) -> str:
    at = f"{frame.source}:{frame.line}" if frame.source else f"{frame.binary}+{frame.address:#x}"
    return f"  {'*' if frame.origin == OWN else ' '} {frame.function or '?'}  {at}"


def _section(title: str, lines: list[str], room: int, keep_end: bool = False) -> str:
    """Its lines are indented, so that none from the job can pass for ours."""
    return f"\n{clean(title)}\n" + _fitted([line and f"  {line}" for line in lines], room, keep_end)


def _fitted(lines: list[str], room: int, keep_end: bool = False) -> str:
    kept: list[str] = []
    for line in reversed(lines) if keep_end else lines:
        kept.append(shorten(clean(line[: 2 * _LINE_CHARACTERS].expandtabs()), _LINE_CHARACTERS) + "\n")
        if (room := room - len(kept[-1].encode())) < 0:
            kept[-1] = f"  ({len(lines) - len(kept) + 1} lines are left out)\n"
            break
    return "".join(kept[::-1] if keep_end else kept)


def _stamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(min(max(seconds, 0), 2**35)))
