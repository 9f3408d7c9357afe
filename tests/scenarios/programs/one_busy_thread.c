/* One thread computes among a hundred parked ones. */
#include <pthread.h>
#include <semaphore.h>

static sem_t work;

static void *park(void *unused) {
    sem_wait(&work);
    return unused;
}

static void *compute(void *unused) {
    for (volatile double sum = 0;;) sum += 1;
    return unused;
}

int main(void) {
    pthread_t thread;
    sem_init(&work, 0, 0);
    for (int count = 0; count < 100; count++) pthread_create(&thread, 0, park, 0);
    pthread_create(&thread, 0, compute, 0);
    pthread_join(thread, 0);
}
