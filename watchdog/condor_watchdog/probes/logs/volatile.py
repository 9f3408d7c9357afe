"""Takes out of a line what changes while nothing happens: the present time, elapsed times, rates, attempt counts
and the id of a request that has failed.

Every other number counts, and so does a time or date that is not the present: a simulation prints those as data.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from itertools import islice

_MASK = b"\0"  # which no tidied line has
_SLACK_SECONDS = 5
_DAY_SECONDS = 86400
_ZONE_SECONDS = 1800  # the job's time zone is unknown, but nearly all differ by whole half hours
_DATE_FORMATS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%Y", "%m/%d/%y", "%y/%m/%d",
    "%d/%m/%y", "%d/%b/%Y", "%d-%b-%Y", "%d %b %Y", "%a %b %e", "%a %b %d", "%a, %d %b", "%b %e", "%b %d", "%Y%m%d",
)  # fmt: skip

# The patterns are compiled at their first use, since most ticks need none of them.
_NUMBER = rb"\d+(?:[.,]\d+)?"
_UNIT = (
    rb"(?:ms|millis(?:econds?)?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?|y|years?)(?![a-z/])"
)
_DURATION = rb"(?<![\w.:])(?:\d+(?::\d\d){1,2}(?:[.,]\d+)?|(?:%b ?%b,? ?)+)" % (_NUMBER, _UNIT)
_CLOCK = (
    rb"(?<![\d.])(?<!\d:)(\d\d?):([0-5]\d)(?::([0-6]\d)(?:[.,:]\d+)?)?(?![\d:])"
    rb"|(?<=\0[T_ -])(\d\d)([0-5]\d)([0-6]\d)(?:\.\d+)?(?!\d)"  # after a date, as in 20261225T141516
)
_EPOCH = rb"(?<![\d.])(\d{10})(?:\.\d+|(?:\d{3}){0,3})(?!\d)"
# A count that a plural follows is one of things, as in `tried 274 of 5000 seeds`.
_COUNT = (
    rb"(?:[ _]?(?:count|number|no\.?))?[ :=#(]{0,3}\d+"
    rb"(?!\d|(?:(?: of |/)\d+)? (?!(?:time|attempt|trie|retrie|fail|wa|ha|sec|second|minute)s\b)[a-z]{2,}[a-rtv-z]s\b)"
)
_TRIES = rb"(?i)\b(?:attempts|tries|tried)%b|\b\d+ (?:attempts?|tries|try)\b" % _COUNT  # a search has them too
_CHANGES_BY_ITSELF = rb"(?i)" + b"|".join(
    [
        rb"\[\d[\d:]*(?=<[\d:?]|, +[\d?])(?:<[\d:?]+)?",  # tqdm's elapsed and remaining times
        # A rate, and the remaining time that a meter may put after it.
        rb"(?:(?<![\w.])%b|\?|--\.-+) ?(?![ck]?m/s)[a-z]{0,12} ?(?:/s|/sec|/min|/h|bps|per sec(?:ond)?)\b"
        rb"(?:[, ]+(?:eta )?(?:-?%b|-) *$)?" % (_NUMBER, _DURATION),
        rb"(?<![\w.])%b ?m?s/(?:it|step|batch|iter)\b" % _NUMBER,
        rb"\b(?:attempt|re-?tr(?:y|ies|ying)|try)%b" % _COUNT,
        rb"\b\d+(?:(?:st|nd|rd|th) (?:attempt|try)|(?:st|nd|rd|th)? re-?tr(?:y|ies))\b|\btried \d+ times",
        rb"\b(?:elapsed|uptime|eta)(?:[ _]?time)?[ :=]{1,3}%b(?![\w:.])" % _NUMBER,
        rb"\[ *<=> *\]",  # wget's bar for a file of unknown size
    ]
)
# Only in a line about waiting is a duration sure to be the wall clock's.
_ABOUT_WAITING = (
    rb"(?i)\b(?:elapsed|eta|remaining|left|uptime|ago|still|wait\w*|retry\w*|again|sleep\w*|back\w* ?off|timed? ?out"
    rb"|(?:running|idle|blocked|stuck|pending|silent|up) for|heartbeat|alive|no response)\b"
)
_ABOUT_A_MODEL = rb"(?i)\b(?:simul|sim[ _]?time|model|physical)[a-z_ ]{0,8}(?:time|[:=]| \d)"
_DURATIONS = rb"(?i)" + _DURATION
_TIME_SPANS = rb"(?i)(?<![\w.:])(?:%b ?%b,? ?)+" % (_NUMBER, _UNIT)
_SECONDS_BY_LETTER = {
    b"s": 1,
    b"m": 60,
    b"h": 3600,
    b"d": _DAY_SECONDS,
    b"w": 7 * _DAY_SECONDS,
    b"y": 365 * _DAY_SECONDS,
}
_MOST_TIME_SPANS = 3
# A UUID or a hexadecimal number, but not in a file's name.
_IDENTIFIER = (
    rb"(?i)(?<![\w./])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|0x[\da-f]{6,}|(?=\d*[a-f])[\da-f]{8,})(?!\w|\.\w)"
)
_ABOUT_FAILURE = (
    rb"(?i)fail|error|exception|refus|reject|denied|unavailable|unreachable|unable|cannot|can't|could not|timed? ?out"
    rb"|retry|too many requests|throttl|\b(?:429|50[0234])\b"
)
_ABOUT_NOT_GETTING_ON = (
    rb"(?i)\b(?:no|not|nothing|yet|queue|pending|running|busy|poll|checking|connect|lock|limit|quota|paus|stall|idle"
    rb"|in.progress|warn|invalid|missing)(?:e?d|ing|s)?\b|n't\b|[ :]0 ?B\b"
)
_ABOUT_SUCCESS = (
    rb"(?i)\b(?:done|ok|finished|complete|succe|processed|saved|stored|wrote|written|skip)"
    rb"|\b(?:0|no|without) (?:error|fail|retr)|(?:errors?|fail\w*|retr\w+)\W{1,3}(?:0|none|null|false|\d\.\d)"
)
# Percentage and size of the total, of what was received and of what was sent; then speeds and times.
_CURL_METER = rb"((?: *\d{1,3} +[\d.]+[kMGTP]? ){3})[\d. kMGTPdh-]*:[\d. kMGTPdh:-]*"


class Masker:
    def __init__(self, since: float, now: float) -> None:
        """The lines were written between these epoch times."""
        self._now, self._span = now + _SLACK_SECONDS, max(0.0, now - since) + 2 * _SLACK_SECONDS
        days = [time.gmtime(now + hours * 3600) for hours in (-24, 0, 24)]
        self._dates = list(dict.fromkeys(time.strftime(form, day).encode() for form in _DATE_FORMATS for day in days))
        self._any_date = re.compile(rb"(?<!\d)(?:%b)(?!\d)" % b"|".join(map(re.escape, self._dates)))

    def mask(self, line: bytes) -> bytes:
        if meter := re.fullmatch(_CURL_METER, line):
            line = meter[1]
        if re.search(_IDENTIFIER, line) and re.search(_ABOUT_FAILURE, line) and not re.search(_ABOUT_SUCCESS, line):
            line = re.sub(_IDENTIFIER, _MASK, line)
        if re.search(_TRIES, line) and is_complaint(line):
            line = re.sub(_TRIES, _MASK, line)
        line = re.sub(_CHANGES_BY_ITSELF, _MASK, line)
        waits = bool(re.search(_ABOUT_WAITING, line)) and not re.search(_ABOUT_A_MODEL, line)
        line = re.sub(_CLOCK, lambda found: self._mask_clock(found, waits), self._any_date.sub(_MASK, line))
        line = re.sub(_EPOCH, self._mask_epoch, line)
        if waits:
            line = re.sub(_DURATIONS, _MASK, line)
        return b" ".join(line.replace(_MASK, b" ").split())  # columns shift as the masked numbers grow

    def _mask_clock(self, found: re.Match[bytes], may_be_duration: bool) -> bytes:
        """Masks the time but for its zone, or on the hour a model's hourly times would pass for the present."""
        hours, minutes, seconds = (found[1], found[2], found[3]) if found[1] else (found[4], found[5], found[6])
        behind = (self._now - 3600 * int(hours) - 60 * int(minutes) - int(seconds or 0)) % _DAY_SECONDS
        zone, age = divmod(behind, _ZONE_SECONDS)
        if int(hours) >= 24 or age > self._span + (0 if seconds else 60):
            return found[0]
        return _MASK if may_be_duration or not zone else b"%b-%d%b" % (_MASK, zone, _MASK)

    def _mask_epoch(self, found: re.Match[bytes]) -> bytes:
        return _MASK if 0 <= self._now - int(found[1]) <= self._span else found[0]


def is_complaint(line: bytes) -> bool:
    """Returns whether the line tells of a failure or of waiting, and of no success."""
    complains = any(re.search(words, line) for words in (_ABOUT_FAILURE, _ABOUT_WAITING, _ABOUT_NOT_GETTING_ON))
    return complains and not re.search(_ABOUT_SUCCESS, re.sub(rb"(?i)\bnot (?:yet )?\w+", b"", line))


def time_spans(line: bytes) -> Iterator[tuple[bytes, float, float]]:
    """Yields for each number with a unit of time: the line without it, its seconds, and those of its smallest unit."""
    for found in islice(re.finditer(_TIME_SPANS, line), 0 if re.search(_ABOUT_A_MODEL, line) else _MOST_TIME_SPANS):
        parts = re.findall(rb"(%b) ?([a-z]+)" % _NUMBER, found[0].lower())
        units = [0.001 if unit.startswith((b"ms", b"milli")) else _SECONDS_BY_LETTER[unit[:1]] for _, unit in parts]
        seconds = sum(float(number.replace(b",", b".")) * unit for (number, _), unit in zip(parts, units))
        yield line[: found.start()] + _MASK + line[found.end() :], min(seconds, 1e12), min(units)
