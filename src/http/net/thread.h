/* Starting named threads, and placing them. */
#ifndef HTTP_NET_THREAD_H
#define HTTP_NET_THREAD_H

#include <glib.h>
#include <pthread.h>
#include <sched.h>

/* A failure ends the process, as running out of memory does. */
static inline pthread_t thread_start(const char *name, void *(*run)(void *), void *context)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, context);
    if (failure != 0) {
        g_error("cannot start a thread: %s", g_strerror(failure));
    }
    pthread_setname_np(thread, name);
    return thread;
}

/* Those that this thread may use, which in a container can be far fewer than the machine has. */
static inline size_t available_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                           : g_get_num_processors();
}

/* Keeps a thread on one of the cores that this one may use, counting from 0. */
static inline void thread_pin(pthread_t thread, size_t index)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    sched_getaffinity(0, sizeof cores, &cores);
    for (size_t core = 0, seen = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores) && seen++ != index) {
            CPU_CLR(core, &cores);
        }
    }
    pthread_setaffinity_np(thread, sizeof cores, &cores);
}

#endif
