/* Makes the calls that any signal or ptrace attach would cut short, and ends at the first that is.
   It has forked, so that its stack is copied on write, and it shares memory that it has mostly never touched. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define SIZE (64 << 20)

static long *calls;
static int poller, sockets[2], ends[2];
static char block[1 << 18];

static int is_whole(long kind) {
    static char sink[sizeof block];
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    switch (kind) {
    case 0: return epoll_wait(poller, &event, 1, 2) == 0;
    case 1: return sigtimedwait(&none, NULL, &(struct timespec){0, 2000000}) < 0 && errno == EAGAIN;
    case 2: return recv(sockets[0], &event, 1, 0) < 0 && errno == EAGAIN;
    case 3: return write(ends[1], block, sizeof block) == sizeof block;
    default: return usleep(1000) == 0 && read(ends[0], sink, sizeof sink) > 0;
    }
}

static void *repeat(void *kind) {
    for (;; calls[(long)kind]++) {
        for (volatile int turn = 0; turn < 100000; turn++) continue;
        if (!is_whole((long)kind)) exit(10 + (long)kind);
    }
}

int main(void) {
    volatile char frames[1 << 17];
    int file = open("shared", O_RDWR | O_CREAT, 0600), memory = memfd_create("shared", 0);
    if (ftruncate(file, 4096) || ftruncate(memory, SIZE) || pipe(ends)) return 1;
    calls = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *shared = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    shared[0] = shared[SIZE / 2] = 1;
    memset((char *)frames, 1, sizeof frames);
    if (fork() == 0) pause();
    poller = epoll_create1(0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 2000}, sizeof(struct timeval));
    pthread_t thread;
    for (long kind = 1; kind < 5; kind++) pthread_create(&thread, NULL, repeat, (void *)kind);
    printf("%d %lu begun\n", memory, (unsigned long)frames);
    fflush(stdout);
    repeat(0);
}
