"""The maps and the symbols of real processes, against binutils' view of the same files."""

import io
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog.linux.address_space import Mapping, mapping_at, parse_maps, read_maps
from condor_watchdog.linux.procfs import Proc
from condor_watchdog.linux.unwind.elf import open_mapped, parse_elf
from tests.support.mounts import Namespace

SOURCE = r"""
#include <stdio.h>
#include <unistd.h>
void exchange_halo(void) { printf("%p there\n", exchange_halo); fflush(stdout); pause(); }
void halo(void) {}
int main(void) { exchange_halo(); }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("elf") / "a solver"
    subprocess.run(["cc", "-rdynamic", "-xc", "-", "-o", path], input=SOURCE, text=True, check=True)
    return path


def address_by_nm(path, name):
    lines = subprocess.run(["nm", path], capture_output=True, text=True, check=True).stdout.splitlines()
    return next(int(line.split()[0], 16) for line in lines if line.split()[-1] == name)


def mapped_function(job):
    address = int(job.wait_for_output("there").stdout.read_text().split()[0], 16)
    return address, mapping_at(read_maps(Proc(), job.pid), address)


@pytest.mark.parametrize("fate", ["kept", "stripped", "deleted"])
def test_a_function_is_found_where_the_process_has_it(job, program, fate):
    copy = job.sandbox / program.name
    shutil.copy(program, copy)
    if fate == "stripped":
        subprocess.run(["strip", copy], check=True)
    address, mapping = mapped_function(job.start([copy]))
    if fate == "deleted":
        copy.unlink()
        address, mapping = mapped_function(job)
    elf = open_mapped(Proc(), job.pid, mapping)
    assert mapping.file_name() == "a solver"
    assert elf.exported("exchange_halo").start + elf.bias(mapping) == address
    assert elf.exported("halo").start == address_by_nm(program, "halo")
    assert elf.exported("pause") is elf.exported("change_halo") is None
    assert elf.names_at(address - elf.bias(mapping)) == ["exchange_halo"]
    assert elf.names_at(address - elf.bias(mapping) + 1) == []


def test_a_library_is_opened_through_the_root_of_the_process(job):
    namespace, inside = Namespace(), job.folder / "inside"
    inside.mkdir()
    try:
        libc = next(each.path for each in read_maps(Proc(), "self") if each.file_name().startswith("libc."))
        namespace.run(f"mount -t tmpfs none {inside}; cp {libc} {inside}")
        job.start(["env", f"LD_LIBRARY_PATH={inside}", "sleep", "600"], namespace.enter(job.sandbox)).settle("sleep")
        mapping = next(each for each in read_maps(Proc(), job.pid) if each.path.startswith(str(inside)))
        assert not list(inside.iterdir())
        assert open_mapped(Proc(), job.pid, mapping).exported("nanosleep").size > 0
    finally:
        namespace.close()


@given(st.data())
def test_a_damaged_file_has_fewer_symbols_and_raises_nothing(program, data):
    content = bytearray(program.read_bytes())
    headers = st.integers(0, 800) | st.integers(len(content) - 2000, len(content) - 1)
    for at, value in data.draw(st.lists(st.tuples(headers, st.integers(0, 255)), max_size=30)):
        content[at] = value
    if elf := parse_elf(io.BytesIO(content[: data.draw(st.none() | st.integers(0, len(content)))])):
        symbol = elf.exported("exchange_halo")
        assert all(elf.names_at(symbol.start if symbol else 0))
        assert len(elf.read(0x1000, 16)) <= 16


def test_maps():
    mappings = parse_maps(b"3000-4000 rw-s 00000000 00:00 0 \n1000-2000 r-xp 0000a000 fe:01 7   /a b (deleted)\nx\n")
    assert mappings[0] == Mapping(0x1000, 0x2000, "r-xp", 0xA000, "fe:01", 7, "/a b (deleted)")
    found = [mapping_at(mappings, address) for address in (0xFFF, 0x1000, 0x1FFF, 0x2000, 0x3000, 0x4000)]
    assert found == [None, mappings[0], mappings[0], None, mappings[1], None]
