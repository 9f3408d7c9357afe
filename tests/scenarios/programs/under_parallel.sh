# Each task takes $1 seconds.
seq 1000 | HOME=$PWD TMPDIR=${2:-$PWD} parallel --will-cite -j2 "sleep $1; echo sample {} is done"
