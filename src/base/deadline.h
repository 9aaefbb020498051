/* Deadlines for pthread's timed waits. */
#ifndef BASE_DEADLINE_H
#define BASE_DEADLINE_H

#include <stdint.h>
#include <time.h>

static inline struct timespec deadline_after(clockid_t clock, int64_t delay_ms)
{
    struct timespec time;
    clock_gettime(clock, &time);
    int64_t nanoseconds = time.tv_nsec + delay_ms * 1000000;
    time.tv_sec += nanoseconds / 1000000000;
    time.tv_nsec = nanoseconds % 1000000000;
    return time;
}

#endif
