"""Passes the GPU monitor's figures on to jobs whose sandbox is an LVM volume that the startd cannot see."""

from __future__ import annotations

from contextlib import suppress

from ..probes.gpu import FIGURES
from ..storage.notes import gpu_figures_path, write_file
from ..sweep.config import ToolError, read_config, tools_beside
from ..sweep.startd import ask_gpu_slots


def pass_on_gpu_figures(startd: int, names: set[str]) -> None:
    with suppress(ToolError):
        for slot in ask_gpu_slots(read_config(tools_beside(startd)), FIGURES):
            if slot.name in names:
                values = {name: slot.attributes.get(name.lower()) for name in FIGURES}
                lines = (f"{name} = {value!r}\n" for name, value in values.items() if isinstance(value, (int, float)))
                write_file(gpu_figures_path(startd, slot.name), "".join(lines).encode())
