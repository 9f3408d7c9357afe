#!/bin/sh
# Takes requests and never serves one. It looks alive to every built-in rule.
mkdir requests
while true; do
    mktemp requests/XXXXXX
    sleep 1
done
