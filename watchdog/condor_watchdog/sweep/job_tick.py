"""The forked tick once it is the job's user: make a Job of the sandbox and the startd's answer, and tick."""

from __future__ import annotations

import gc
import os

from .. import limits
from ..condor.ad import Ad
from ..condor.job import Job
from ..condor.site import Site, is_watched
from ..linux.children import limit_memory
from ..linux.files import read_plain_file
from ..settings.spec import PREFIX, Options
from ..text import error_text
from ..tick import deadline
from ..tick.options import read_options
from ..tick.probe_runner import ProbeRunner
from ..tick.tick import tick
from .config import Config
from .guards import may_be_container, read_guarded_site, startds_ad
from .privileges import Owner
from .scheduler import TickOutcome
from .startd import Slot

_DEFERS_FOR_UPDATES = 3
_CHIRP_CONFIG = ".chirp.config"
# The scratch folder and that of the chirp config, within dir_N: flat, nested from 25.10 on, and nested before that.
_LAYOUTS = (("", ""), ("scratch", "user"), ("scratch", "scratch"))


def tick_as_user(slot: Slot, owner: Owner, config: Config) -> TickOutcome:
    deadline.arm()
    limit_memory()
    gc.disable()
    name = f"dir_{owner.starter.pid}"
    above, found, _ = owner.folder.rpartition(name)
    environment = hook_environment(above + name if found else os.path.join(config.execute_folder, name))
    if not environment:
        return TickOutcome.NO_CHIRP
    ad, options, outcome = _read_settings(slot, config, environment["_CONDOR_SCRATCH_DIR"])
    if options is None:
        return outcome
    is_suspended = "Suspended" in (slot.attributes.get("activity"), slot.attributes.get("jobstate"))
    ad.set("JobPid", str(slot.pid))
    ad.set("JobState", '"Suspended"' if is_suspended else '"Running"')
    job = Job(ad, environment)
    job.container = job.container or may_be_container(slot, config)
    job.route, job.defers_for = "sweep", _DEFERS_FOR_UPDATES * config.update_interval
    job.interval, job.starter, job.slot = config.interval, owner.starter, slot.name
    job.long_interval = config.interval * config.long_rounds if config.long_rounds > 1 else 0
    looks: list[ProbeRunner] = []
    tick(job, options, observer=looks.append)
    return TickOutcome.AT_WORK if looks and looks[-1].state.execution.timeline.long_interval else outcome


def _read_settings(slot: Slot, config: Config, scratch: str) -> tuple[Ad, Options | None, TickOutcome]:
    """Returns the ad and the options. Without its settings a job gets no rule and a problem, and so is unknown."""
    unreadable = Options(Site())
    try:
        ad = read_job_ad(os.path.join(scratch, ".job.ad"))
    except ValueError as why:
        unreadable.problems.append(f"The settings cannot be read from .job.ad in the job's scratch folder: {why}")
        return _what_names_the_run(slot), unreadable, TickOutcome.NO_AD
    try:
        site = read_guarded_site(slot, config)
        if is_watched(ad, site):
            return ad, read_options(ad, site), TickOutcome.TICKED
        return ad, None, TickOutcome.UNWATCHED
    except Exception as error:  # such as a library that an upgrade has left broken
        unreadable.problems.append(f"The watchdog failed to read the settings: {error_text(error)}")
        has_asked = ad.names(PREFIX) and (ad.text(PREFIX) or "").lower() != "false"
        return _what_names_the_run(slot), unreadable if has_asked else None, TickOutcome.FAILED


def _what_names_the_run(slot: Slot) -> Ad:
    told, ad = startds_ad(slot), Ad()
    for name in ("GlobalJobId", "JobCurrentStartDate", "NumJobCompletions"):
        ad.set(name, told.text(name) or "undefined")
    return ad


def hook_environment(slot_folder: str) -> dict[str, str]:
    """Returns the variables that a hook would get, or none where there is no chirp config."""
    for scratch, home in _LAYOUTS:
        if os.path.lexists(config := os.path.join(slot_folder, home, _CHIRP_CONFIG)):
            return {"_CONDOR_SCRATCH_DIR": os.path.normpath(f"{slot_folder}/{scratch}"), "_CONDOR_CHIRP_CONFIG": config}
    return {}


def read_job_ad(path: str) -> Ad:
    """Returns the ad. Raises ValueError with what is wrong with it."""
    try:
        data, status = read_plain_file(path, limits.AD_BYTES)
    except OSError as error:
        raise ValueError(error_text(error)) from None
    if status.st_size > limits.AD_BYTES:
        raise ValueError(f"it is larger than {limits.AD_BYTES} bytes")
    if not (ad := Ad.parse(data)).is_job():
        raise ValueError("it holds no job ad")
    return ad
