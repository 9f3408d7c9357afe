"""Every limit of a tick. docs/limits.md says what happens past each, and a test keeps the two in step."""

MIB = 1 << 20

AD_BYTES = 8 * MIB
SITE_FILE_BYTES = MIB
STATE_BYTES = 8 * MIB
HOOK_LOG_BYTES = 256 * 1024
VALUE_BYTES = 993  # the starter refuses a longer delayed update
PATTERN_CHARACTERS = 16_384
PATHS = 1_000
FOLDER_ENTRIES = 10_000
LOG_FILES = 500
LOG_LINES = 50
LINE_BYTES = MIB
LOG_BYTES = 1024 * MIB
THREADS = 20_000
DESCRIPTORS = 100_000
OPEN_FILES = 2_000
PROBE_VALUES = 20
PROBE_NAMES = 60  # the starter takes 100 names in a run, ours and the job's own included
PROBE_OUTPUT_BYTES = 64 * 1024

TICK_SECONDS = 30
SILENCE_SECONDS = 3
HELPER_SECONDS = 8
SAMPLE_SECONDS = 5
LOG_SECONDS = 5
TRACE_SECONDS = 5
CHIRP_SECONDS = 5
PROBE_SECONDS = 30
