"""Any bytes from a job come back as one string, as HTCondor's own library reads each syntax."""

import unicodedata

import classad2
from hypothesis import example, given
from hypothesis import strategies as st

from condor_watchdog.condor.ad import literal
from condor_watchdog.condor.quoting import fit, nestable, new_syntax, old_syntax
from condor_watchdog.diagnosis import evidence
from condor_watchdog.text import clean

PIECES = [
    b'"',
    b"\\",
    b"\n",
    b"\r",
    b"\0",
    b"\x1b[2J",
    b" ",
    b"\xff",
    b"\xc2\x9b",
    b"$",
    b"(",
    b"\nForged = 1",
    b"\xe2\x80\xa8",
]
job_text = st.builds(
    lambda parts, times: (b"".join(parts) * times).decode(errors="surrogateescape"),
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=4) | st.text(max_size=3).map(str.encode)),
    st.sampled_from([1, 1, 300]),
)


@given(job_text)
@example('FATAL "x" in C:\\tmp\\')
def test_both_syntaxes_give_one_equal_string(text):
    old = classad2.parseOne(f"A = {old_syntax(text)}\nB = 1\n", classad2.ParserType.Old)
    assert dict(old) == {"A": fit(text), "B": 1}
    assert classad2.ExprTree(new_syntax(text)).eval() == literal(old_syntax(text)) == fit(text)
    assert len(new_syntax(text).encode()) <= 993


@given(job_text, st.sampled_from(["", "\\"]), job_text)
@example("C:", "\\", '; Forged = 1; C = "')
@example("x" * 980, "\\", "")
def test_text_survives_in_a_nested_ad(text, end, neighbour):
    """As a starter of 25.4 or newer passes delayed updates to the shadow."""
    texts = {"A": text + end, "B": neighbour}
    sent = {name: new_syntax(nestable(value)) for name, value in texts.items()}
    updates = classad2.ClassAd({name: classad2.ExprTree(value) for name, value in sent.items()})
    received = classad2.parseOne(classad2.ClassAd({"Updates": updates}).printOld(), classad2.ParserType.Old)["Updates"]
    assert set(received) == set(texts)
    for name, value in texts.items():
        assert len(sent[name].encode()) <= 993
        assert received.eval(name) in (fit(value), fit(value, 977))


@given(job_text)
@example("$$\0(Memory)")
def test_clean_text_has_no_control_code_and_no_macro(text):
    cleaned = clean(text)
    assert not {unicodedata.category(character) for character in cleaned} & {"Cc", "Cf", "Cs", "Zl", "Zp"}
    assert "$$(" not in cleaned and clean(cleaned) == cleaned


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126, exclude_characters="$"), max_size=400))
def test_plain_text_is_unchanged(text):
    assert fit(text) == text


@given(st.text('"\\a +1.e-', max_size=8))
def test_our_literals_agree_with_the_library(text):
    try:
        ours = literal(text)
    except ValueError:
        return
    theirs = classad2.parseOne(f"A = {text}\n", classad2.ParserType.Old)
    assert theirs["A"] == ours if "A" in theirs else isinstance(ours, float)  # we also take `1.`


@given(st.lists(job_text, max_size=50), st.lists(job_text, max_size=50))
def test_evidence_fits(tree, lines):
    text = evidence.format_evidence(tree, len(tree), lines)
    assert fit(text) == text
