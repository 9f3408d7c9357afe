/* Two threads take two locks in opposite order. */
#include <pthread.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

static void *work(void *which) {
    long first = (long)which;
    pthread_mutex_lock(&locks[first]);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&locks[1 - first]);
    return 0;
}

int main(void) {
    pthread_t other;
    pthread_barrier_init(&both_hold_one, 0, 2);
    pthread_create(&other, 0, work, (void *)1);
    work(0);
}
