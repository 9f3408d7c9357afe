#!/bin/sh
# Its worker dies, and it waits for that worker's answer.
mkfifo answers
echo "starting the worker"
echo "FATAL: the worker ran out of memory" >&2
read -r _ < answers
