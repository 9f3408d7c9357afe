# A workflow engine's wrapper, which keeps asking ps for the memory of a task that hangs.
mkfifo reads.fastq
timeout 600 wc -l reads.fastq &
while [ -d /proc/$! ]; do
    ps -o rss= --ppid $! > /dev/null
    sleep 1
done
