#!/bin/sh
# Takes a lock, and then starts a tool that wants the same lock.
echo "opening the database"
exec 9> db.lock
flock 9
echo "updating the index"
flock db.lock true 9>&-
