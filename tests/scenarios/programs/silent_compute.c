/* Computes without end. With an argument it first reports some steps; without, its output stays in the buffer. */
#include <stdio.h>

int main(int count, char **arguments) {
    (void)arguments;
    for (int step = 1; step <= 3; step++) printf("step %d\n", step);
    if (count > 1) fflush(stdout);
    for (volatile double sum = 0;;) sum += 1;
}
