"""Makes the sentence of `Reason` from a diagnosis. All of its words are here, and nothing reads them back."""

from __future__ import annotations

import os
import signal

from ..linux.syscalls import WRITES
from ..probes.stacks import roles
from ..probes.stacks.model import Frame
from ..rules import RULES, TIMEOUT_RULES
from ..rules.base import FIRING, RANK_VERBS, Finding
from ..text import listing, shorten, shorten_path
from . import notes
from .notes import Diagnosis, Group, Note, Role
from .snapshot import TRANSFERS, HangSnapshot, Obstacle, Wait, WaitKind

_MOST_NODES = 3
_PHRASES = {
    WaitKind.FUTEX: "waits for another thread or process, in",
    WaitKind.SLEEP: "sleeps in",
    WaitKind.POLLING: "is polling: it wakes, does next to nothing and sleeps again, in",
    WaitKind.EVENTS: "waits for something to read or write, in",
    WaitKind.IDLE_LOOP: "waits for something to read or write, in",
    WaitKind.CHILD: "waits for a child, in",
}


def format_reason(
    rule: str,
    findings: dict[str, Finding],
    require: str,
    diagnosis: Diagnosis,
    snapshot: HangSnapshot,
    other_nodes: dict[int, str],
) -> str:
    """Returns what was seen against which limit, and what the job waits for."""
    finding, aside, wait = findings[rule], _aside(diagnosis, snapshot), _account(diagnosis, snapshot)
    names_ranks = finding.ranks and any(isinstance(note, notes.Ranks) for note in diagnosis.notes)
    texts = [finding.text + (f", {aside}" if aside else "") + ("" if names_ranks else finding.detail)]
    if require == "all" and not RULES[rule].fires_alone:
        for name, other in findings.items():
            is_told = name == rule or RULES[name].fires_alone or (name in TIMEOUT_RULES and rule in TIMEOUT_RULES)
            if other.status == FIRING and not is_told:
                text = other.text + other.detail
                texts.append(text[:1].lower() + text[1:] if text[1:2].islower() else text)
    if other_nodes:
        told = [f"on node {node} {shorten(text, 250)}" for node, text in {0: wait, **other_nodes}.items() if text]
        wait = "; ".join(told[:_MOST_NODES])
    return "; ".join(texts) + (f": {wait}" if wait else "")


def format_node(finding: Finding, diagnosis: Diagnosis, snapshot: HangSnapshot) -> str:
    """Returns what one node of a parallel job adds to the reason."""
    otherwise = finding.text + finding.detail if finding.explains_itself else _aside(diagnosis, snapshot)
    return _account(diagnosis, snapshot) or otherwise


def _aside(diagnosis: Diagnosis, snapshot: HangSnapshot) -> str:
    """Returns where a thread is that does not wait, unless a note tells that."""
    thread, frame = diagnosis.thread, diagnosis.frame
    is_told = any(isinstance(note, notes.Ranks) and note.shows(frame) for note in diagnosis.notes)
    if thread is None or frame is None or is_told or diagnosis.role is Role.WAITING:
        return ""
    busy = f"while {_subject(snapshot, thread)} is busy " if diagnosis.role is Role.BUSY else ""
    return f"{busy}at {format_place(frame)}"


def _account(diagnosis: Diagnosis, snapshot: HangSnapshot) -> str:
    """Returns what the thread waits for, and then the notes."""
    text = ""
    if diagnosis.thread and diagnosis.role is Role.WAITING:
        at = f"at {format_place(diagnosis.frame)}, " if diagnosis.frame else ""
        text = at + describe(snapshot, diagnosis.thread)
    for note in diagnosis.notes:
        separator = ", " if isinstance(note, notes.Threads) and note.group is Group.PARKED else "; "
        text += (separator if text else "") + _clause(snapshot, note, diagnosis.thread)
    return text


def format_place(frame: Frame) -> str:
    """Returns a frame as `Where` has it."""
    if frame.source:
        line, function = f":{frame.line}" if frame.line else "", f" in {frame.function}" if frame.function else ""
        return shorten(os.path.basename(frame.source), 100) + line + function
    return f"{frame.function} in {shorten(os.path.basename(frame.binary), 100)}"


def who(snapshot: HangSnapshot, pid: int) -> str:
    name = snapshot.report.scripts.get(str(pid)) or snapshot.process_name(pid)
    return f"{name} (pid {pid})" if name else f"pid {pid}"


def _subject(snapshot: HangSnapshot, wait: Wait) -> str:
    name = snapshot.thread_name(wait.pid, wait.tid)
    return f'thread "{name}" of {who(snapshot, wait.pid)}' if name else who(snapshot, wait.pid)


def thread(snapshot: HangSnapshot, pid: int, tid: int) -> str:
    name = snapshot.thread_name(pid, tid)
    return f'thread "{name}"' if name else "the main thread" if tid == pid else f"thread {tid}"


def describe(snapshot: HangSnapshot, wait: Wait) -> str:
    return f"{_subject(snapshot, wait)} {_predicate(snapshot, wait)}"


def _predicate(snapshot: HangSnapshot, wait: Wait) -> str:
    kind, path = wait.kind, shorten_path(wait.subject)
    holders = listing([who(snapshot, pid) for pid in wait.holders])
    held = f" held by {holders}" if holders else ""
    if kind is WaitKind.MOUNT:
        mount = f"the mount {path} ({wait.mount_kind})" if path else "a mount that does not answer"
        return f"waits for {mount}, in {wait.line}"
    if kind is WaitKind.STOPPED:
        return f"is stopped by {'a debugger' if wait.state == 't' else 'a signal'}"
    if kind is WaitKind.LOCK:
        return f"waits for a lock on {path or 'a file'}{held}"
    if kind is WaitKind.NAMED_PIPE:
        return f"waits to open the named pipe{f' {path}' if path else ''}, whose other end nobody opens"
    if kind in (WaitKind.PEER, WaitKind.SOCKET):
        verb = "connect to" if wait.call == "connect" else "send to" if wait.call in WRITES else "hear from"
        peers = listing(wait.peers)
        return f"waits to {verb} {peers or 'a socket'}{held}, in {wait.call}"
    if kind is WaitKind.LISTENING:
        return f"waits for a connection{f' to port {path}' if path else ''}, and nobody connects, in {wait.call}"
    if kind in TRANSFERS:
        return _transfer(wait, path, holders)
    if kind is WaitKind.RUNNING:
        return _running(snapshot, wait)
    if kind is WaitKind.MUTEX:
        owner = "it holds itself" if wait.owner == wait.tid else f"{thread(snapshot, wait.pid, wait.owner)} holds"
        return f"waits for a mutex that {owner}, in {wait.line}"
    if roles.is_on_monitor(snapshot.stack(wait)):
        return f"is blocked on a Java monitor, in {wait.line}"
    if roles.sleeps_in_java(snapshot.stack(wait)):
        return "sleeps or polls, in Thread.sleep()"
    if not wait.call:
        return f"waits in {wait.wchan or 'a call that the kernel does not show'}"
    return f"{_PHRASES.get(kind, 'waits in')} {wait.line}"


def _transfer(wait: Wait, path: str, holders: str) -> str:
    if wait.reads_terminal():
        return f"waits to read from the terminal {path}, in {wait.call}"
    if wait.reads_path():
        return f"waits for input from {path}, in {wait.call}"
    if wait.kind is WaitKind.FILTER and holders:
        return f"waits for input from {holders} on its stdin, in {wait.call}"
    action = "write to a full pipe" if wait.kind is WaitKind.FULL_PIPE else "read from a pipe"
    other_end = f" whose other end is held by {holders or 'a process out of sight'}" if path else ""
    return f"waits to {action}{other_end}, in {wait.line}"


def _running(snapshot: HangSnapshot, wait: Wait) -> str:
    if cores := snapshot.report.throttled_to:
        return f"is ready to run, but its cgroup throttles it to {cores:.2g} cores"
    return "is polling: it wakes and does next to nothing" if wait.woken else "is ready to run"


def _clause(snapshot: HangSnapshot, note: Note, culprit: Wait | None) -> str:
    if isinstance(note, notes.Threads):
        return _threads(snapshot, note.group, note.waits, culprit)
    if isinstance(note, notes.PeerStatus):
        return "the peer still answers" if note.answers else "the peer does not answer"
    if isinstance(note, Obstacle):
        path, holder = shorten_path(note.path), who(snapshot, note.holder) if note.holder else "another process"
        if note.kind == "tried":
            return f"it keeps trying to lock {path}, which {holder} holds" if path else "it keeps trying to take a lock"
        is_full = note.kind == "full"
        return f"there is no space left for {path}" if is_full else f"it has {path} open, which {holder} has locked"
    if isinstance(note, notes.Forked):
        return f"it is a fork of {who(snapshot, note.parent)}, and a fork does not copy threads"
    if isinstance(note, notes.Caller):
        return f"{who(snapshot, note.pid)} waits for that command"
    if isinstance(note, notes.Ranks):
        return ", ".join(_rank_group(snapshot, group) for group in note.groups)
    if isinstance(note, notes.DeadChildren):
        return _dead_children(snapshot, note)
    if isinstance(note, notes.MemoryKills):
        return f"the kernel has killed {note.processes} of the job's processes for lack of memory"
    return f"the log ends with {note.ending.value} ({shorten(os.path.basename(note.path), 60)})"


def _threads(snapshot: HangSnapshot, group: Group, waits: list[Wait], culprit: Wait | None) -> str:
    names = [f'"{snapshot.thread_name(each.pid, each.tid) or each.tid}"' for each in waits]
    if group is Group.PARKED:
        return f"while other threads wait as in {waits[0].line}"
    if group is Group.DEADLOCK:
        return _deadlock(snapshot, waits)
    if group is Group.ON_MONITORS:
        return f"the threads {listing(names, 4)} are all blocked on monitors, as in a deadlock"
    if group is Group.JAVA_DEADLOCK:
        return f"this is a deadlock, which the JVM has found among the threads {listing(names, 4)}"
    if group is Group.AWAITS_INPUT:
        return describe(snapshot, waits[0])
    if group is Group.AFTER_MAIN:
        return "main has ended, and other threads keep the JVM alive" + (f": {listing(names)}" if waits else "")
    places = []
    for other in waits:
        is_sibling, frame = culprit is not None and other.pid == culprit.pid, snapshot.own_frame(other)
        name = thread(snapshot, other.pid, other.tid) if is_sibling else who(snapshot, other.pid)
        places += [f"{name} is at {format_place(frame)}"] if frame else []
    return " and ".join(places)


def _deadlock(snapshot: HangSnapshot, waits: list[Wait]) -> str:
    if len(waits) == 1:
        return "this is a deadlock"
    in_one_process = len({each.pid for each in waits}) == 1
    names = [thread(snapshot, each.pid, each.tid) if in_one_process else who(snapshot, each.pid) for each in waits]
    return f"this is a deadlock: {listing(names, 4)} wait for each other"


def _rank_group(snapshot: HangSnapshot, group: notes.RankGroup) -> str:
    ranks = {pid: snapshot.rank(pid) for pid in group.pids}
    names = [f"rank {rank} (pid {pid})" if rank >= 0 else who(snapshot, pid) for pid, rank in ranks.items()]
    call, place = f" in {group.call}" if group.call else "", f" at {format_place(group.frame)}" if group.frame else ""
    verb = RANK_VERBS.get(group.doing, ("is", "are"))[len(names) > 1]
    return f"{listing(names, 4)} {verb}{call}{place}"


def _dead_children(snapshot: HangSnapshot, note: notes.DeadChildren) -> str:
    first, *others = note.children
    name = next((each.name for each in signal.Signals if each == first.signal), f"signal {first.signal}")
    end = f"was killed by {name}" if first.signal else f"has exited with status {first.status}"
    return f"{who(snapshot, first.pid)} {end}" + (f", and {len(others)} more have died" if others else "")
