/* Spins in sched_yield, and counts real-time signals in a shared file. Those queue, so none is merged with another. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile long *counts;

static void count(int number) {
    (void)number;
    counts[0]++;
}

int main(void) {
    counts = mmap(0, 16, PROT_READ | PROT_WRITE, MAP_SHARED, open("counts", O_RDWR), 0);
    signal(SIGRTMIN, count);
    for (;; counts[1]++)
        if (sched_yield() != 0) return 1;
}
