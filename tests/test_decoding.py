"""Bytes become the text that was meant, whatever wrote them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog.condor.ad import lines_of
from condor_watchdog.text import decode

WORDS = ["WatchdogGrace", "=", '"30m"', "#", "\n", "café", "Größe", "25°C", "±3", "µs", "“x”", "señor", "ÄÖÜ", "é\\d+"]
files = st.lists(st.sampled_from(WORDS)).map(lambda words: "executable = job.sh\n" + " ".join(words) + "\nqueue\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@given(files)
def test_a_file_reads_the_same_in_every_encoding(encoding, text):
    assert lines_of(decode(text.encode(encoding))) == text.split("\n")


@given(files, st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_utf8_is_never_taken_for_anything_else(text, more):
    assert decode((text + more).encode()) == text + more


def test_a_program_is_no_text():
    with open("/bin/sh", "rb") as program, pytest.raises(ValueError):
        lines_of(decode(program.read()))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_its_mark_gets_a_message(encoding):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        lines_of(decode("queue\n".encode(encoding)))
