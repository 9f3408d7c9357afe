"""Searching a block must find what RE2 finds on each line by itself."""

import pytest
import re2
from hypothesis import example, given, settings
from hypothesis import strategies as st

from condor_watchdog.settings.patterns import Pattern

ATOMS = [
    *"abcks |^$.{}]é", "abc", "abc", "bca", "ABC", "[^a]", "[]a]", "[[:alpha:]|]", "[(]", "(a|bc)", "(?:abc|bca)",
    "(abc|)", "(?P<i>abc)", "(?i)", "(?i:abc)", "(?s)", "(?-m)", "(?-ism)", "(?i-Usm:^a)", r"\s", r"\b", r"\A", r"\z",
    r"\.", r"\\", r"\x61", r"\Qa.\E", r"\pL",
]  # fmt: skip
REPEATS = ["", "", "", "", "*", "+", "?", "+?", "{0,2}", "{2}"]
patterns = st.lists(st.tuples(st.sampled_from(ATOMS), st.sampled_from(REPEATS)).map("".join), max_size=4).map("".join)
lines = st.lists(
    st.lists(
        st.sampled_from([*"abcA .{(éÉ\\\N{KELVIN SIGN}\N{LATIN SMALL LETTER LONG S}", "abc", "bca", "ABC", "ab"]),
        max_size=4,
    ).map("".join)
)


@settings(max_examples=800)
@given(patterns, lines)
@example("(?-ism)^FATAL", ["starting", "FATAL here"])
def test_block_search_agrees_with_searching_each_line(source, lines):
    try:
        pattern = Pattern(source)
    except ValueError:
        return
    expected = [line for line in lines if line and re2.search(source, line)]
    block = "".join(line + "\n" for line in lines).encode()
    assert [match.line.decode() for match in pattern.search(block)] == expected


@pytest.mark.parametrize("source", ["out-of-memory", "non-smooth|re-import", r"C:\\Apps", "(?i)fatal", "(?m)^x"])
def test_what_only_looks_like_a_flag_is_searched_by_the_block(source):
    assert not Pattern(source).needs_single_lines
