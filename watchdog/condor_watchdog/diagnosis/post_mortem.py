"""The post-mortem. It is for the job's owner alone, and has no environment and no variable's value."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from .. import limits
from ..condor.job import Job
from ..probes.stacks import roles
from ..probes.stacks.model import INHERITED, OWN, Frame, Stack
from ..storage.folder import StateFolder
from ..text import clean, listing, shorten
from .evidence import TreeEntry
from .log_tails import Tail
from .reason import thread, who
from .snapshot import HangSnapshot, Wait, WaitKind
from .verdict import Verdict

HOME_IS_BLOCKED = "the access point has left an earlier file call of this run unanswered"
_SAVED = "post-mortem.txt"
_BUFFERED = (
    "Stdout is empty, and this is Python: whatever it had printed was still buffered. "
    "Run it as python -u, or with PYTHONUNBUFFERED=1, to see that next time."
)
_LINE_CHARACTERS = 1200
_IDLE_KINDS = (WaitKind.FUTEX, WaitKind.SLEEP, WaitKind.POLLING, WaitKind.EVENTS)
_INTERPRETER = re.compile(r"(?:lib)?(bash|dash|python|perl|ruby|R|julia|oct(?:ave)?|node|jvm)(?:interp|[\d.-]|$)")
_UNBUFFERED = re.compile(r"\S+( -\w+)* -[A-Za-z]*u")
_EVENTS = 30
_EVENT = re.compile(r"[\d-]+ [\d:]+ (State|Problem|Reason): (.*)")
_ROOM_FOR_PROCESSES, _ROOM_FOR_THREADS, _ROOM_FOR_SHORT = (limits.POST_MORTEM_BYTES // part for part in (8, 3, 20))


def file_name(cluster: int, proc: int) -> str:
    return f"watchdog.{cluster}.{proc}.txt"


def first_line(cluster: int, proc: int, start_date: int) -> str:
    return f"Post-mortem of job {cluster}.{proc}, run {start_date}"


def saved(folder: StateFolder) -> str:
    """Returns the post-mortem of the latest verdict, or nothing."""
    try:
        return (folder.read(_SAVED, limits.POST_MORTEM_BYTES) or b"").decode(errors="replace")
    except (OSError, ValueError):
        return ""


@dataclass
class PostMortemData:
    snapshot: HangSnapshot
    waits: list[Wait]  # best first
    tree: list[TreeEntry]
    command_lines: dict[str, str]
    tails: list[Tail]
    stacks_unavailable: str
    other_nodes: dict[int, str]
    signs: list[str]


def save(job: Job, folder: StateFolder, verdict: Verdict, found: PostMortemData) -> bytes:
    """Returns the post-mortem, and keeps it in the state folder."""
    hook_log = b""
    with suppress(OSError, ValueError):
        hook_log = folder.read("hook.log", 2 * limits.HOOK_LOG_BYTES) or b""
    data = format_post_mortem(job, verdict, found, hook_log.decode(errors="replace")).encode()
    with suppress(OSError):  # the job may be stuck because this very disk is full
        folder.write(_SAVED, data)
    return data


def format_post_mortem(job: Job, verdict: Verdict, found: PostMortemData, hook_log: str) -> str:
    head = [first_line(*job.id, job.start_date), "", f"Reason: {verdict.reason}"]
    if verdict.where:
        head.append(f"Where:  {verdict.where}")
    head += [f"Rule:   {verdict.rule} ({verdict.code})", f"Host:   {os.uname().nodename}"]
    if job.node is not None:
        head.append(f"Nodes:  this covers node {job.node} of {job.nodes}; of the others only what they reported")
    if _has_buffered_stdout(job, found):
        head += ["", _BUFFERED]
    text = _fitted(head, _ROOM_FOR_SHORT)
    reported = [f"node {node}: {told}" for node, told in found.other_nodes.items() if told]
    text += _section("Other nodes", reported, _ROOM_FOR_SHORT) if reported else ""
    text += _section("Time line", _time_line(job, hook_log), _ROOM_FOR_SHORT)
    text += _section("Signs of life and work", found.signs, _ROOM_FOR_SHORT) if found.signs else ""
    text += _section("Processes", _processes(found), _ROOM_FOR_PROCESSES)
    text += _section("Threads, innermost call first; * marks the job's own code", _threads(found), _ROOM_FOR_THREADS)
    for left, tail in zip(range(len(found.tails), 0, -1), found.tails):
        room = (limits.POST_MORTEM_BYTES - len(text.encode())) // left - 2 * _LINE_CHARACTERS
        title = f"The end of {shorten(tail.path, 300)}, last written {_stamp(tail.mtime)}"
        text += _section(title, tail.lines or ["(empty)"], room, keep_end=True)
    if job.output_hidden:
        text += "\nOutput that is streamed or goes to /dev/null cannot be shown here.\n"
    return text


def _has_buffered_stdout(job: Job, found: PostMortemData) -> bool:
    runtime = found.snapshot.runtime
    pythons = [each.pid for each in found.tree if each.name.startswith("python") or runtime(each.pid) == "python"]
    is_empty = any(tail.path == os.path.normpath(job.stdout) and not tail.lines for tail in found.tails)
    return is_empty and any(not _UNBUFFERED.match(found.command_lines.get(str(pid), "")) for pid in pythons)


def _time_line(job: Job, hook_log: str) -> list[str]:
    latest: dict[str, str] = {}
    events = []
    for event in filter(None, map(_EVENT.match, hook_log.split("\n"))):
        if latest.get(event[1]) != event[2]:  # the log repeats what could not be delivered
            latest[event[1]] = event[2]
            events.append(shorten(event[0], 250))
    started = [f"{_stamp(job.start_date)} The run started"] if job.start_date else []
    return [*started, *events[-_EVENTS:], f"{_stamp(time.time())} Found stuck (all times are {time.strftime('%Z')})"]


def _processes(found: PostMortemData) -> list[str]:
    lines = []
    for each in found.tree:
        command = found.command_lines.get(str(each.pid)) or f"[{each.name}]"
        lines.append(f"{'  ' * min(each.depth, 30)}{each.pid} {each.state} {command}")
    more = len(found.snapshot.processes) - len(lines)
    return (lines or ["None was in sight."]) + ([f"and {more} more"] if more > 0 else [])


def _threads(found: PostMortemData) -> list[str]:
    snapshot = found.snapshot
    groups: dict[tuple[str, ...], list[Wait]] = {}
    idle: dict[int, list[str]] = {}
    for wait in found.waits:
        if wait is not found.waits[0] and _is_a_runtimes_idle_thread(snapshot, wait):
            idle.setdefault(wait.pid, []).append(snapshot.thread_name(wait.pid, wait.tid) or str(wait.tid))
            continue
        script = snapshot.stacks[wait.pid].script if wait.pid in snapshot.stacks else None
        frames = _frames(snapshot.stack(wait), script)
        groups.setdefault((wait.call or wait.kind.name, *frames) if frames else (wait.line,), []).append(wait)
    lines = [f"Stacks are missing: {found.stacks_unavailable}.", ""] if found.stacks_unavailable else []
    for (_, *frames), waits in groups.items():
        names = [f"{thread(snapshot, each.pid, each.tid)} of {who(snapshot, each.pid)}" for each in waits]
        lines += [f"{len(waits)} threads: {listing(names, 12)}" if waits[1:] else names[0]]
        lines += [f"    {waits[0].line or 'running'}", *frames, ""]
    for pid, names in idle.items():
        lines += [f"Idle threads of the runtime of {who(snapshot, pid)}: {listing(names, 8)}", ""]
    return lines[:-1]


def _is_a_runtimes_idle_thread(snapshot: HangSnapshot, wait: Wait) -> bool:
    stack, name = snapshot.stack(wait), snapshot.thread_name(wait.pid, wait.tid)
    has_runtime = snapshot.runtime(wait.pid) or str(wait.pid) in snapshot.report.scripts
    runs_the_program = stack.own_frame() or stack.python or name == "main" or roles.is_on_monitor(stack)
    if snapshot.runtime(wait.pid) == "jvm":  # its first thread only waits for `main`
        return wait.kind is WaitKind.FUTEX and not (runs_the_program or roles.runs_java(stack, name))
    return bool(has_runtime) and wait.tid != wait.pid and wait.kind in _IDLE_KINDS and not runs_the_program


def _frames(stack: Stack, script: Frame | None) -> list[str]:
    native = [frame for frame in stack.before_interpreter() if not stack.java or frame.origin == OWN]
    lines = []
    for interpreter, run in groupby(native, _interpreter_of):
        frames = list(run)
        if interpreter and frames[1:]:
            named = next((f", the innermost {frame.function}" for frame in frames if frame.function), "")
            lines.append(f"    ({len(frames)} frames of {interpreter}{named})")
        else:
            lines += map(_frame, frames)
    interpreted = [frame for frame in stack.python + stack.java if frame.origin != INHERITED]
    interpreted += [script] if script else []
    lines += map(_frame, interpreted)
    return [*lines, "    (the rest cannot be told)"] if native and not interpreted and not stack.complete else lines


def _interpreter_of(frame: Frame) -> str:
    found = _INTERPRETER.match(os.path.basename(frame.binary)) if frame.origin != OWN else None
    return found[1] if found else ""


def _frame(frame: Frame) -> str:
    line = f":{frame.line}" if frame.line else ""
    at = frame.source + line if frame.source else f"{frame.binary}+{frame.address:#x}"
    return f"  {'*' if frame.origin == OWN else ' '} {frame.function or ('the script' if frame.source else '?')}  {at}"


def _section(title: str, lines: list[str], room: int, keep_end: bool = False) -> str:
    """Returns a section, with its lines indented so that none from the job can pass for ours."""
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
