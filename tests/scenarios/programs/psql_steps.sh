# Runs a file of statements that each take $1 seconds. The other arguments go to psql.
seq 500 | sed "s/.*/insert into runs select & from pg_sleep($1);/" > steps.sql
psql -f steps.sql "${@:2}"
