/* Four ranks at a barrier. "spin" or "wait" says how they wait; with a second argument, rank 0 computes. */
#include <sched.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int rank = 0;
    for (int next = 1; next < 4 && rank == 0; next++)
        if (fork() == 0) rank = next;
    if (rank == 0 && count > 2)
        for (volatile double sum = 0;;) sum += 1;
    while (strcmp(arguments[1], "spin") == 0) sched_yield();
    pause();
}
