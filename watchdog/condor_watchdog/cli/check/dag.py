"""Finds the nodes of a DAG file, and the description of each one's jobs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from ...text import error_text, shorten
from ..submit_file import Description, describe, inside, read_lines
from ..terminal import CommandError

_NODES = ("JOB", "NODE", "FINAL", "PROVISIONER", "SERVICE")
_FIRST_WORDS = (*_NODES, "SUBDAG", "SPLICE", "SUBMIT-DESCRIPTION", "PARENT", "VARS")
_OTHER_WORDS = (
    "PARENT", "PRE_SKIP", "ABORT-DAG-ON", "PRIORITY", "CATEGORY", "MAXJOBS", "CONFIG", "SET_JOB_ATTR", "ENV", "DOT",
    "NODE_STATUS_FILE", "JOBSTATE_LOG", "SAVE_POINT_FILE", "REJECT", "DONE", "CONNECT", "PIN_IN", "PIN_OUT", "RETRY",
    "WEAK", "TOLERANCE",
)  # fmt: skip
_VARIABLE = r'\s*([+\w.]+)\s*=\s*"((?:\\.|[^"\\])*)"'
_ALL = "ALL_NODES"
_DAGMANS_OWN = {"RETRY": "0", "MAX_RETRIES": "0", "DAG_STATUS": "0", "FAILED_COUNT": "0", "DAGManJobId": "1"}
_DEEPEST = 50


@dataclass
class Node:
    name: str
    source: str  # a file, or the name of a description in the DAG
    folder: str
    lines: list[str] | None = None  # of a description in the DAG
    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)
    has_pre_script: bool = False


@dataclass
class Dag:
    jobs: list[tuple[str, Description]] = field(default_factory=list)  # each with its node's name
    mistakes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    lines: dict[str, list[str]] = field(default_factory=dict)  # of each node's description


def is_dag(path: str, lines: list[str]) -> bool:
    starts = rf"(?i)\s*({'|'.join(_FIRST_WORDS)})\s+[^=:@\s]"
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    return path.lower().endswith(".dag") or re.match(starts, first) is not None


def read_dag(path: str) -> Dag:
    """Returns the DAG's nodes.

    Files are looked for from the current folder, as DAGMan does, then from the DAG's own, as under -usedagdir.
    """
    dag, lines_in, top = Dag(), cache(read_lines), os.path.dirname(path)
    for node in _DagReader(dag, top, "", "", ()).nodes(path):
        folder = _base(os.path.join(node.folder, "" if node.lines else node.source), top, node.folder)
        source = os.path.join(folder, node.source)
        if not node.lines and node.has_pre_script and not os.path.exists(source):
            dag.gaps.append(f"node {node.name} is not checked: {source} is missing, unless its PRE script writes it")
            continue
        own = {**_DAGMANS_OWN, "JOB": node.name, "NODE_NAME": node.name, **node.before}
        try:
            lines = dag.lines[node.name] = node.lines or lines_in(source)
            with inside(folder or "."):
                found = describe(lines, node.source, own, node.after, may_lack_items=node.has_pre_script)
            dag.jobs += [(node.name, each) for each in found]
        except (CommandError, OSError) as error:
            dag.mistakes.append(f"node {node.name}: {error_text(error)}")
    if not (dag.jobs or dag.mistakes or dag.gaps):
        dag.mistakes.append(f"{path} has no node that runs a job")
    return dag


def _base(path: str, top: str, part: str) -> str:
    """Returns that part of a path, from the current folder or else from the DAG's own."""
    is_below_top = not os.path.exists(path or ".") and os.path.exists(os.path.join(top, path))
    return os.path.join(top, part) if is_below_top else part


def _find(folder: str, name: str, top: str) -> str:
    return _base(os.path.join(folder, name), top, os.path.join(folder, name))


class _DagReader:
    """Reads one DAG with the files that it includes.

    A splice or a sub-DAG has names of its own, and so its own reader.
    """

    def __init__(self, dag: Dag, top: str, prefix: str, folder: str, parents: tuple[str, ...]) -> None:
        self._dag, self._top, self._prefix, self._folder, self._parents = dag, top, prefix, folder, parents
        self._nodes: dict[str, Node] = {}
        self._descriptions: dict[str, list[str]] = {}
        self._later: list[tuple[str, list[str], str]] = []  # lines that may come before their node
        self._nested: list[Node] = []

    def nodes(self, path: str) -> list[Node]:
        self._read(path, self._parents)
        for place, words, line in self._later:
            self._apply(place, words, line)
        for node in self._nodes.values():
            node.lines = self._descriptions.get(node.source) if node.lines is None else node.lines
        return [*self._nodes.values(), *self._nested]

    def _read(self, path: str, parents: tuple[str, ...]) -> None:
        if os.path.realpath(path) in parents or len(parents) > _DEEPEST:
            raise CommandError(f"{path} includes itself")
        parents = (*parents, os.path.realpath(path))
        for number, line, body in _statements(read_lines(path, "DAG file"), path):
            place, words = f"{path} line {number}", [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
            keyword = words[0].upper()
            words = words[1:] if keyword == "SUBDAG" and words[1:2] and words[1].upper() == "EXTERNAL" else words
            options = [word.upper() for word in words[3:-1]]
            folder = os.path.join(self._folder, words[options.index("DIR") + 4] if "DIR" in options else "")
            if keyword in _NODES and len(words) > 2:
                if "NOOP" not in map(str.upper, words[3:]):
                    source = path if body else words[2]
                    self._nodes[words[1]] = Node(self._prefix + words[1], source, folder, body)
            elif keyword == "SUBMIT-DESCRIPTION" and body is not None:
                self._descriptions[words[1]] = body
            elif keyword == "INCLUDE" and len(words) == 2:
                self._read(_find(self._folder, words[1], self._top), parents)
            elif keyword in ("SPLICE", "SUBDAG") and len(words) > 2:
                self._nest(words[1], _find(folder, words[2], self._top), folder, parents, keyword == "SUBDAG")
            elif keyword in ("VARS", "SCRIPT") and len(words) > 2:
                self._later.append((place, words, line))
            elif keyword not in _OTHER_WORDS:
                self._dag.gaps.append(f"{place} is not understood, and was skipped: {shorten(line.strip(), 80)}")

    def _nest(self, name: str, path: str, folder: str, parents: tuple[str, ...], may_come_later: bool) -> None:
        if may_come_later and not os.path.exists(path):
            self._dag.gaps.append(f"the sub-DAG {name} is not checked: {path} is missing, unless a node writes it")
        else:
            self._nested += _DagReader(self._dag, self._top, f"{self._prefix}{name}+", folder, parents).nodes(path)

    def _apply(self, place: str, words: list[str], line: str) -> None:
        if words[0].upper() == "SCRIPT":
            found = re.search(r"(?i)\sPRE\s+(\S+)", line)
            for node in self._named(found[1]) if found else []:
                node.has_pre_script = True
            return
        found = re.fullmatch(rf"(?i)\s*\S+\s+\S+\s+(?:(PREPEND|APPEND)\s+)?((?:{_VARIABLE})+)\s*", line)
        if not found:
            self._dag.mistakes.append(f'{place}: write VARS node name="value", with \\" for a quote in the value')
            return
        values = {name: re.sub(r'\\(["\\])', r"\1", text) for name, text in re.findall(_VARIABLE, found[2])}
        for node in self._named(words[1]):
            (node.after if (found[1] or "").upper() == "APPEND" else node.before).update(values)

    def _named(self, name: str) -> list[Node]:
        if name.upper() == _ALL:
            return list(self._nodes.values())
        return [self._nodes[name]] if name in self._nodes else []


def _statements(lines: list[str], path: str) -> Iterator[tuple[int, str, list[str] | None]]:
    """Yields each statement, with the description that it encloses. Empty lines before that keep its line numbers."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        while line.rstrip().endswith("\\"):
            line = line.rstrip()[:-1] + " " + next(numbered, (0, ""))[1]
        opener = re.fullmatch(r"(\s*\S+\s+\S+?)\s*(?:\{|@=(\w+))\s*", line)
        if not opener:
            yield from [(number, line, None)] if line.strip() else []
            continue
        closer, body = f"@{opener[2]}" if opener[2] else "}", []
        for _, inner in numbered:
            if inner.split()[:1] == [closer]:
                break
            body.append(inner)
        else:
            raise CommandError(f"{path} line {number}: the description has no closing {closer}")
        is_queued = any(re.match(r"(?i)\s*queue\b", each) for each in body)
        rest = inner.strip().removeprefix(closer)
        yield number, f"{opener[1]} {{ {rest}", [""] * number + body + ([] if is_queued else ["queue"])
