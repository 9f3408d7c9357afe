"""Takes out of a line what changes while nothing happens: the present time, elapsed times, rates and attempt counts.

Every other number counts, and so does a time or date that is not the present: a simulation prints those as data.
"""

from __future__ import annotations

import re
import time

_MASK = b"#"
_SLACK_SECONDS = 5
_DAY_SECONDS = 86400
_ZONE_SECONDS = 1800  # the job's time zone is unknown, but nearly all differ by whole half hours
_DATE_FORMATS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%Y", "%m/%d/%y", "%y/%m/%d",
    "%d/%m/%y", "%d/%b/%Y", "%d-%b-%Y", "%d %b %Y", "%a %b %e", "%a %b %d", "%a, %d %b", "%b %e", "%b %d", "%Y%m%d",
)  # fmt: skip

_NUMBER = rb"\d+(?:[.,]\d+)?"
_UNIT = rb"(?:ms|millis(?:econds?)?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z/])"
_DURATION = rb"(?<![\w.:])(?:\d+(?::\d\d){1,2}(?:[.,]\d+)?|(?:%b ?%b,? ?)+)" % (_NUMBER, _UNIT)
_CLOCK = re.compile(
    rb"(?<![\d.])(?<!\d:)(\d\d?):([0-5]\d)(?::([0-6]\d)(?:[.,:]\d+)?)?(?![\d:])"
    rb"|(?<=#[T_ -])(\d\d)([0-5]\d)([0-6]\d)(?:\.\d+)?(?!\d)"  # after a date, as in 20261225T141516
)
_EPOCH = re.compile(rb"(?<![\d.])(\d{10})(?:\.\d+|(?:\d{3}){0,3})(?!\d)")
_CHANGES_BY_ITSELF = re.compile(
    b"|".join(
        [
            rb"\[\d[\d:]*(?=<[\d:?]|, +[\d?])(?:<[\d:?]+)?",  # tqdm's elapsed and remaining times
            rb"(?:(?<![\w.])%b|\?|--\.-+) ?(?![ck]?m/s)[a-z]{0,12} ?(?:/s|/sec|/min|/h|bps|per sec(?:ond)?)\b"
            % _NUMBER,
            rb"(?<![\w.])%b ?m?s/(?:it|step|batch|iter)\b" % _NUMBER,
            rb"\b(?:attempts?|re-?tr(?:y|ies|ying)|tr(?:y|ies|ied))(?:[ _]?(?:count|number|no\.?))?[ :=#(]{0,3}\d+",
            rb"\b\d+(?:st|nd|rd|th)? (?:attempts?|re-?tr(?:y|ies)|tr(?:y|ies))\b",
            rb"\b(?:elapsed|uptime|eta)(?:[ _]?time)?[ :=]{1,3}%b(?![\w:.])" % _NUMBER,
            rb"\[ *<=> *\]",  # wget's bar for a file of unknown size
        ]
    ),
    re.IGNORECASE,
)
# Only in a line about waiting is a duration sure to be the wall clock's.
_ABOUT_WAITING = re.compile(
    rb"\b(?:elapsed|eta|remaining|left|uptime|ago|still|wait\w*|retry\w*|again|sleep\w*|back\w* ?off|timed? ?out"
    rb"|(?:running|idle|blocked|stuck|pending|silent|up) for|heartbeat|alive|no response)\b",
    re.IGNORECASE,
)
_ABOUT_A_MODEL = re.compile(rb"\b(?:simul|sim[ _]?time|model|physical)[a-z_ ]{0,8}(?:time|[:=]| \d)", re.IGNORECASE)
_DURATIONS = re.compile(_DURATION, re.IGNORECASE)
# Percentage and size of the total, of what was received and of what was sent; then speeds and times.
_CURL_METER = re.compile(rb"((?: *\d{1,3} +[\d.]+[kMGTP]? ){3})[\d. kMGTPdh-]*:[\d. kMGTPdh:-]*")


class Masker:
    def __init__(self, since: float, now: float) -> None:
        """The lines were written between these epoch times."""
        self._now, self._span = now + _SLACK_SECONDS, max(0.0, now - since) + 2 * _SLACK_SECONDS
        days = [time.gmtime(now + hours * 3600) for hours in (-24, 0, 24)]
        self._dates = list(dict.fromkeys(time.strftime(form, day).encode() for form in _DATE_FORMATS for day in days))
        self._any_date = re.compile(rb"(?<!\d)(?:%b)(?!\d)" % b"|".join(map(re.escape, self._dates)))

    def mask(self, line: bytes) -> bytes:
        if meter := _CURL_METER.fullmatch(line):
            line = meter[1]
        line = _CHANGES_BY_ITSELF.sub(_MASK, line)
        waits = bool(_ABOUT_WAITING.search(line)) and not _ABOUT_A_MODEL.search(line)
        line = _CLOCK.sub(lambda found: self._mask_clock(found, waits), self._any_date.sub(_MASK, line))
        line = _EPOCH.sub(self._mask_epoch, line)
        if waits:
            line = _DURATIONS.sub(_MASK, line)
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
