#!/bin/sh
# A probe. It starts in the job's initial folder with the job ad on stdin, and prints attributes.
echo "Backlog = $(find requests -type f 2> /dev/null | wc -l)"
