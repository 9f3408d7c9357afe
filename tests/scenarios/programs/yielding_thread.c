/* One thread spins on sched_yield, while the main thread waits for it. */
#include <pthread.h>
#include <sched.h>

static void *await_flag(void *unused) {
    for (;;) sched_yield();
}

int main(void) {
    pthread_t other;
    pthread_create(&other, 0, await_flag, 0);
    pthread_join(other, 0);
}
