/* For soak.py: moves the wall clock of the processes that preload it, by the seconds in the file SOAK_CLOCK.
   libfaketime 0.9.10 makes Python's time.sleep fail. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile long long *offset;

__attribute__((constructor)) static void map(void) {
    int file = open(getenv("SOAK_CLOCK"), O_RDONLY);
    offset = mmap(NULL, sizeof *offset, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int failed = syscall(SYS_clock_gettime, clock, time);
    if (!failed && offset && clock == CLOCK_REALTIME)
        time->tv_sec += *offset;
    return failed;
}
