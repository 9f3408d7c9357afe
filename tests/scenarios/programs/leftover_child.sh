# The tool ends, but a child that it left behind keeps the pipe open.
(echo result; sleep 600 &) | cat
