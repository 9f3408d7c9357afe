"""A second execute point that runs as the job's user, as a glidein does."""

from tests.support import PROJECT

from .pool import HOME

# As glideinWMS's: its tarball has the daemons and no tools, and its startd demands a token that nobody here has.
_LOCKED_DOWN = f"""
    BIN = {HOME}/glidein/sbin
    SBIN = {HOME}/glidein/sbin
    SEC_READ_AUTHENTICATION = REQUIRED
    SEC_READ_AUTHENTICATION_METHODS = IDTOKENS
"""


def start_glidein(pool, extra_config="", is_locked_down=False, has_tools=False):
    config = f"""
        include : /etc/condor/condor_config
        include : /etc/condor/config.d/10-pool.conf
        {(PROJECT / "examples/glidein.conf").read_text()}
        {_LOCKED_DOWN if is_locked_down else ""}
        {extra_config}
        LOCAL_CONFIG_DIR =
        LOCAL_DIR = {HOME}/glidein
        NETWORK_HOSTNAME = ep2
        DAEMON_LIST = MASTER STARTD
        USE_SHARED_PORT = false
        SEC_USE_FAMILY_SESSION = false
        IS_GLIDEIN = true
    """
    pool.user("mkdir -p glidein/{log,spool,run,lock}/condor glidein/lib/condor/execute glidein/sbin")
    pool.write(f"{HOME}/glidein/config", config)
    start = "condor_master"
    if is_locked_down:
        pool.user("cp /usr/sbin/condor_{master,startd,starter,procd} glidein/sbin")
        pool.user("cp /usr/bin/condor_{status,config_val} glidein/sbin" if has_tools else "true")
        start = f"PATH={HOME}/glidein/sbin {HOME}/glidein/sbin/condor_master"
    pool.user(f"CONDOR_CONFIG={HOME}/glidein/config {start} -pidfile {HOME}/glidein/pid")
