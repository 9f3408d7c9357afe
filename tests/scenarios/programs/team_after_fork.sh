cc -fopenmp -o team "$(dirname "$0")/team_after_fork.c" && echo begun && exec ./team
