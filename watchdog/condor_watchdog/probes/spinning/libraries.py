"""Whose code a process has mapped, and whose an address is."""

from __future__ import annotations

import re

from ...linux.maps import Mapping, mapping_at, read_maps
from ...linux.proc import Proc

# Wheels add a hash after a dash. `libmpir` is a library for big numbers.
_MPI = re.compile(r"libmpi(ch)?[-_.]")
_RUNTIME = re.compile(r"lib(mpi(ch)?(cxx|fort)?|open-pal|open-rte|pmix|uc[pstm]|fabric|event|mca_common)[-_.]|mca_")
_SYSTEM = re.compile(r"(libc|libpthread|librt|ld)[-.]|\[vdso\]")
_MEMORY_DEVICES = ("/dev/shm/", "/dev/zero", "/dev/hugepages")


class AddressSpace:
    def __init__(self, proc: Proc, pid: int) -> None:
        self.pid = pid
        self.mappings = read_maps(proc, pid)
        self.code = {mapping: mapping.file_name() for mapping in self.mappings if mapping.is_code()}

    def has_mpi(self) -> bool:
        return any(_MPI.match(name) for name in self.code.values())

    def has_jvm(self) -> bool:
        return "libjvm.so" in self.code.values()

    def code_at(self, address: int) -> Mapping | None:
        mapping = mapping_at(self.mappings, address)
        return mapping if mapping in self.code else None

    def is_runtime(self, code: Mapping | None) -> bool:
        return code is not None and bool(_RUNTIME.match(self.code[code]))

    def is_system(self, code: Mapping | None) -> bool:
        return code is not None and bool(_SYSTEM.match(self.code[code]))

    def device(self) -> str:
        """One through which data may move unseen, such as an InfiniBand card or a GPU."""
        paths = (mapping.path for mapping in self.mappings if mapping.path.startswith("/dev/"))
        return next((path for path in paths if not path.startswith(_MEMORY_DEVICES)), "")
