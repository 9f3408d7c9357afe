"""The short cuts in searching logs must find what RE2 finds on each line by itself."""

import pytest
import re2
from hypothesis import given, settings
from hypothesis import strategies as st

from condor_watchdog.patterns import Pattern
from condor_watchdog.prefilter import Prefilter

ATOMS = [
    *"abcks |^$.{}]é", "abc", "abc", "bca", "ABC", "[^a]", "[]a]", "[[:alpha:]|]", "[(]", "(a|bc)", "(?:abc|bca)",
    "(abc|)", "(?P<i>abc)", "(?i)", "(?i:abc)", "(?s)", "(?-m)", r"\s", r"\b", r"\A", r"\z", r"\.",
    r"\x61", r"\Qa.\E", r"\pL",
]  # fmt: skip
REPEATS = ["", "", "", "", "*", "+", "?", "+?", "{0,2}", "{2}"]
patterns = st.lists(st.tuples(st.sampled_from(ATOMS), st.sampled_from(REPEATS)).map("".join), max_size=4).map("".join)
lines = st.lists(
    st.lists(
        st.sampled_from([*"abcA .{(éÉ\N{KELVIN SIGN}\N{LATIN SMALL LETTER LONG S}", "abc", "bca", "ABC", "ab"]),
        max_size=4,
    ).map("".join)
)


@settings(max_examples=800)
@given(patterns, lines)
def test_block_search_and_prefilter_agree_with_searching_each_line(source, lines):
    try:
        pattern = Pattern(source)
    except ValueError:
        return
    expected = [line for line in lines if line and re2.search(source, line)]
    block = "".join(line + "\n" for line in lines).encode()
    assert [match.line.decode() for match in pattern.search(block)] == expected
    assert all(Prefilter(source).may_match(line.encode()) for line in expected)


def test_prefilter_spares_blocks_that_lack_the_words():
    prefilter = Prefilter(r"[0-9]+ errors? found|(FATAL|PANIC): .*")
    blocks = [b"3 errors so far", b"3 errors found", b"FATAL: x", b"all is well"]
    assert [prefilter.may_match(block) for block in blocks] == [False, True, True, False]


@pytest.mark.parametrize(
    ("source", "block", "may_match"),
    [
        (r"E\d{4}:", "E1234 seen", False),
        (r"E\d{4}:", "E1234: seen", True),
        (r"(?i)e\d", "E1", True),
        (r"(?i)e\d", "F1", False),
        ("(?i)disk", "DI\N{LATIN SMALL LETTER LONG S}\N{KELVIN SIGN}", True),
        ("(?i)échec", "ÉCHEC", True),
    ],
)
def test_prefilter_looks_for_single_characters_in_every_case_that_counts(source, block, may_match):
    assert Prefilter(source).may_match(block.encode()) is may_match
