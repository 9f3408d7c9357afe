#!/bin/sh
# Computes for a while, and then polls for a file that never comes.
timeout 4 sha256sum /dev/zero
until [ -e next_input ]; do
    sleep 2
done
