/* MPI jobs that hang, and healthy ones that look like them. None prints anything once it has begun. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IS(name) (strcmp(mode, name) == 0)

static int rank, size, value, total;
static volatile double result = 1;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void *receive(void *unused) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* Real work, at 1% of a core. */
static void *trickle(void *unused) {
    for (;;) {
        for (double end = cpu_seconds() + 0.001; cpu_seconds() < end;) result = result * 0.5 + 1;
        usleep(100000);
    }
    return unused;
}

static void ping_pong(void) {
    for (;;) {
        if (rank % 2) receive(NULL);
        MPI_Send(&value, 1, MPI_INT, rank ^ 1, 0, WORLD);
        if (rank % 2 == 0) receive(NULL);
    }
}

/* The others keep no count, so their stacks never change. */
static void broadcast(double pause) {
    for (;;) {
        if (rank == 0) usleep(pause * 1e6);
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    }
}

/* Nearly all of its time is inside the MPI library, and none of it is waiting. */
static void reduce_locally(void) {
    int count = 1 << 22;
    double *from = calloc(count, sizeof *from), *to = calloc(count, sizeof *to);
    for (;;) MPI_Reduce_local(from, to, count, MPI_DOUBLE, MPI_SUM);
}

static void compute_and_test(void) {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    for (int done = 0; !done; result = result * 0.5 + 1) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void write_slowly(void) {
    static char block[2000];
    for (FILE *file = fopen("checkpoint", "w");; usleep(500000)) fwrite(block, 1, sizeof block, file), fflush(file);
}

int main(int count, char **arguments) {
    const char *mode = arguments[1];
    int provided;
    pthread_t thread;
    MPI_Init_thread(&count, &arguments, IS("thread_receives") ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    if (rank == 0) puts("begun"), fflush(stdout);

    if (IS("all_receive")) receive(NULL);
    if (IS("thread_receives")) pthread_create(&thread, NULL, receive, NULL), pthread_join(thread, NULL);
    if (IS("mismatch") && rank) MPI_Allreduce(&value, &total, 1, MPI_INT, MPI_SUM, WORLD);
    if (IS("mismatch") && !rank) MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
    if (IS("one_leaves") && rank) receive(NULL);
    if (IS("one_sleeps")) rank ? MPI_Barrier(WORLD) : pause();

    if (IS("one_computes")) while (rank == 0) result = result * 0.5 + 1;
    if (IS("ping_pong")) ping_pong();
    if (IS("allreduce")) for (;;) MPI_Allreduce(&value, &total, 1, MPI_INT, MPI_SUM, WORLD);
    if (IS("broadcasts")) broadcast(atof(arguments[2]));
    if (IS("reduces") && rank == 0) reduce_locally();
    if (IS("checkpoint") && rank == 0) write_slowly();
    if (IS("tests")) compute_and_test();
    if (IS("helper_thread") && rank == 0) pthread_create(&thread, NULL, trickle, NULL), receive(NULL);
    if (IS("helper_process") && rank == 0) fork() ? receive(NULL) : trickle(NULL);

    if (!IS("one_leaves")) MPI_Barrier(WORLD);
    return MPI_Finalize();
}
