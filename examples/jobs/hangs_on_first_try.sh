#!/bin/sh
# The argument is the number of the retry.
echo "try $1"
[ "$1" -gt 0 ] || sleep 86400
echo "finished"
