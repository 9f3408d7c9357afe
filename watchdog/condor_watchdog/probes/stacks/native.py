"""The native frames of a process's threads, with their names."""

from __future__ import annotations

from ...linux.maps import Mapping
from ...linux.perf import Sample
from ...linux.proc import Proc
from ...linux.unwind import Binaries, Binary, Place, Unwinder
from . import origin
from .lines import SourceLines
from .model import OWN, SYSTEM, Frame
from .names import readable


class NativeReader:
    """One for the whole job, so that what its processes share is parsed once."""

    def __init__(self, proc: Proc) -> None:
        self._proc = proc
        self._binaries = Binaries(proc)
        self._origins: dict[str, str] = {}
        self._frames: dict[tuple[str, int], Frame] = {}
        self._own: dict[str, Binary] = {}
        self._lines: dict[str, SourceLines] = {}
        self._with_line: dict[Frame, Frame] = {}

    def unwinder(self, pid: int, mappings: list[Mapping]) -> Unwinder:
        return Unwinder(self._proc, pid, mappings, self._binaries)

    def frames(self, pid: int, unwinder: Unwinder, samples: list[Sample]) -> tuple[list[Frame], bool]:
        """By the sample that leads furthest; and whether the frames are complete."""
        walks = [unwinder.unwind(*sample) for sample in samples]
        places, complete = max(walks, key=lambda walk: (walk[1], len(walk[0])), default=([], False))
        return [self._frame(pid, place) for place in places], complete

    def with_line(self, frame: Frame) -> Frame:
        if frame.origin != OWN or frame.binary not in self._own:
            return frame
        if frame.binary not in self._lines:
            self._lines[frame.binary] = SourceLines(self._own[frame.binary].elf)
        if frame not in self._with_line:
            source, line = self._lines[frame.binary].at(frame.address)
            inlined = origin.is_library_source(source)
            self._with_line[frame] = frame if inlined else frame._replace(source=source, line=line)
        return self._with_line[frame]

    def _frame(self, pid: int, place: Place) -> Frame:
        path = place.mapping.path.removesuffix(" (deleted)") or "[generated code]"
        key = path, place.address
        if key not in self._frames:
            name = readable(place.binary.elf.names_at(place.rule.start)) if place.binary and place.rule else ""
            is_own = self._origin(pid, path) == OWN and not origin.is_library_function(name)
            self._frames[key] = Frame(name, "", 0, path, place.address, OWN if is_own else SYSTEM)
            if is_own and place.binary:
                self._own[path] = place.binary
        return self._frames[key]

    def _origin(self, pid: int, path: str) -> str:
        if path not in self._origins:
            is_program = path == self._proc.link(f"{pid}/exe").removesuffix(" (deleted)")
            root, folder = f"{self._proc.root}/{pid}/root", self._proc.link(f"{pid}/cwd")
            self._origins[path] = origin.of_binary(path, is_program, root, folder)
        return self._origins[path]
