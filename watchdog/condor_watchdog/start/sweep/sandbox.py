"""What the starter would have told a hook, read from the job's sandbox with the job's own rights."""

from __future__ import annotations

import os
import stat

from ... import limits
from ...condor.ad import Ad
from ...text import cause

_CHIRP_CONFIG = ".chirp.config"
# The scratch folder and that of the chirp config, within dir_N: flat, nested from 25.10 on, and nested before that.
_LAYOUTS = (("", ""), ("scratch", "user"), ("scratch", "scratch"))


def hook_environment(slot_folder: str) -> dict[str, str]:
    """Empty where there is no chirp config."""
    for scratch, home in _LAYOUTS:
        if os.path.lexists(config := os.path.join(slot_folder, home, _CHIRP_CONFIG)):
            return {"_CONDOR_SCRATCH_DIR": os.path.normpath(f"{slot_folder}/{scratch}"), "_CONDOR_CHIRP_CONFIG": config}
    return {}


def read_job_ad(path: str) -> Ad:
    """ValueError says what is wrong with it."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise ValueError("it is no plain file")
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY), "rb", buffering=0) as file:
            if (size := os.fstat(file.fileno()).st_size) > limits.AD_BYTES:
                raise ValueError(f"it is larger than {limits.AD_BYTES} bytes")
            ad = Ad.parse(file.read(size) or b"")
    except OSError as error:
        raise ValueError(cause(error)) from None
    if not ad.is_job():
        raise ValueError("it holds no job ad")
    return ad
