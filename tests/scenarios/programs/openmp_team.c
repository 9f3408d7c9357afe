/* Healthy, though nearly all of its CPU time goes to spinning in the runtime. */
#include <string.h>
#include <unistd.h>

static volatile long sum;

int main(int count, char **words) {
    while (!strcmp(words[1], "regions")) {
#pragma omp parallel
        sum++;
    }
#pragma omp parallel
#pragma omp master
    for (;;) {
        for (int step = 0; step < 100000; step++) sum++;
        if (!strcmp(words[1], "one_naps")) usleep(200000);
    }
}
