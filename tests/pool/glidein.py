"""A second execute point that runs as the job's user, as a glidein does."""

from tests.support import PROJECT

from .pool import HOME


def start_glidein(pool, extra_config=""):
    config = f"""
        include : /etc/condor/condor_config
        include : /etc/condor/config.d/10-pool.conf
        {(PROJECT / "examples/glidein.conf").read_text()}
        {extra_config}
        LOCAL_CONFIG_DIR =
        LOCAL_DIR = {HOME}/glidein
        NETWORK_HOSTNAME = ep2
        DAEMON_LIST = MASTER STARTD
        USE_SHARED_PORT = false
        SEC_USE_FAMILY_SESSION = false
        IS_GLIDEIN = true
    """
    pool.user("mkdir -p glidein/{log,spool,run,lock}/condor glidein/lib/condor/execute")
    pool.write(f"{HOME}/glidein/config", config)
    pool.user(f"CONDOR_CONFIG={HOME}/glidein/config condor_master -pidfile {HOME}/glidein/pid")
