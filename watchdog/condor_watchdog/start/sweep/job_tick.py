"""The forked tick once it is the job's user: make a Job of the sandbox and the startd's answer, and tick."""

from __future__ import annotations

import gc
import os

from ...condor.ad import Ad
from ...condor.job import Job
from ...condor.site import Site, is_watched
from ...engine import deadline
from ...engine.options import read_options
from ...engine.tick import tick
from ...linux.memory_limit import limit_memory
from ...settings.setting import PREFIX, Options
from ...text import cause
from .config import Config
from .guards import may_be_container, read_guarded_site, startds_ad
from .outcome import Outcome
from .root import Owner
from .sandbox import hook_environment, read_job_ad
from .startd import Slot

_DEFERS_FOR_UPDATES = 3


def tick_as_user(slot: Slot, owner: Owner, config: Config) -> Outcome:
    deadline.arm()
    limit_memory()
    gc.disable()
    name = f"dir_{owner.starter.pid}"
    above, found, _ = owner.folder.rpartition(name)
    environment = hook_environment(above + name if found else os.path.join(config.execute_folder, name))
    if not environment:
        return Outcome.NO_CHIRP
    ad, options, outcome = _read_settings(slot, config, environment["_CONDOR_SCRATCH_DIR"])
    if options is None:
        return outcome
    is_suspended = "Suspended" in (slot.attributes.get("activity"), slot.attributes.get("jobstate"))
    ad.set("JobPid", str(slot.pid))
    ad.set("JobState", '"Suspended"' if is_suspended else '"Running"')
    job = Job(ad, environment)
    job.container = job.container or may_be_container(slot, config)
    job.route, job.defers_for = "sweep", _DEFERS_FOR_UPDATES * config.update_interval
    job.interval, job.starter = config.interval, owner.starter
    tick(job, options)
    return outcome


def _read_settings(slot: Slot, config: Config, scratch: str) -> tuple[Ad, Options | None, Outcome]:
    """Without its settings a job gets options with no rule and a problem, and so is unknown."""
    unreadable = Options(Site())
    try:
        ad = read_job_ad(os.path.join(scratch, ".job.ad"))
    except ValueError as why:
        unreadable.problems.append(f"The settings cannot be read from .job.ad in the job's scratch folder: {why}")
        return _what_names_the_run(slot), unreadable, Outcome.NO_AD
    try:
        site = read_guarded_site(slot, config)
        return (ad, read_options(ad, site), Outcome.TICKED) if is_watched(ad, site) else (ad, None, Outcome.UNWATCHED)
    except Exception as error:  # such as a library that an upgrade has left broken
        unreadable.problems.append(f"The watchdog failed to read the settings: {cause(error)}")
        has_asked = ad.names(PREFIX) and (ad.text(PREFIX) or "").lower() != "false"
        return _what_names_the_run(slot), unreadable if has_asked else None, Outcome.FAILED


def _what_names_the_run(slot: Slot) -> Ad:
    told, ad = startds_ad(slot), Ad()
    for name in ("GlobalJobId", "JobCurrentStartDate", "NumJobCompletions"):
        ad.set(name, told.text(name) or "undefined")
    return ad
