/* GNU OpenMP's team of threads does not survive a fork. */
#include <sys/wait.h>
#include <unistd.h>

static volatile int count;

static void shard(void) {
#pragma omp parallel num_threads(3)
    count++;
}

int main(void) {
    shard();
    if (fork() == 0)
        shard();
    wait(0);
}
