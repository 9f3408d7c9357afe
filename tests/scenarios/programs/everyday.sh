# Everyday jobs of a research pool, one for each word.
rsync_slowly() {
    head -c 50M /dev/urandom > ../reads.bam
    rsync --bwlimit=5 ../reads.bam ../archive.bam
}
curl_into_a_file() {
    while curl -sS "$URL/page" >> records.txt; do
        echo "Sleeping 30 s"
        sleep 30
    done
}
xargs_with_slow_tasks() {
    seq 1000 | xargs -P2 -I{} sh -c 'sleep 70; echo {} | gzip > part{}.gz'
}
flock_beside_top() {
    top -b -d 15 > top.log &
    flock cache.lock flock cache.lock true
}
psql_waits_for_a_lock() {
    psql -c 'begin' -c 'lock table runs' -c '\! psql -c "select * from runs"'
}
git_clone() {
    git clone "http://127.0.0.1:$1/analysis.git"
}
xargs_with_a_hung_task() {
    mkfifo 3
    touch 1 2 4
    seq 4 | xargs -P2 -n1 md5sum
}
until_curl() {
    until curl -sSf "$URL/busy"; do
        echo "$(date) the service is not ready"
        sleep 15
    done
}
make_reads_a_pipe() {
    mkfifo answers
    printf 'all: a b\na:\n\ttouch a\nb:\n\tread answer < answers\n' > Makefile
    make -j2
}
r_waits_beside_sar() {
    sar -u 15 > sar.log &
    Rscript -e 'while (!file.exists("ready")) { message(Sys.time(), " waiting for the input"); Sys.sleep(10) }'
}
"$@"
