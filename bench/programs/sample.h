/*
 * What the three measuring programs share. Each is given a script of ready-made requests and is
 * then steered by lib/driver.js, which reads the server's CPU time between samples:
 *
 *     stdout  {}                          once, when the program is ready
 *     stdin   SECONDS LIMIT               take a sample, of at most LIMIT requests
 *     stdout  {"requests", "seconds", "bytes", "p50_us", "p99_us", "max_us"}
 *     stdin   reload                      read the script again; answered like being ready
 *
 * SIGUSR1 ends a sample early. Any failed request ends the program, so no error is ever timed.
 */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include "base/slice.h"
#include "base/vector.h"

/* On disk, each record is its size, as 32 bits with the low byte first, and then its bytes. */
struct script {
    const char *path;
    char *bytes;
    VECTOR(struct slice) records;
    uint32_t opening; /* how many records come before the requests that are timed */
    uint32_t next;
};

/* Start from {0}. Replaces what the script held, and borrows `path`. */
void script_load(struct script *script, const char *path, uint32_t opening);

/* The next timed request, starting over after the last. */
struct slice script_next(struct script *script);

struct sample {
    uint64_t start_ns;
    uint64_t deadline_ns;
    uint64_t limit;
    uint64_t issued;
    uint64_t bytes;
    number_vector latencies_ns;
};

/* Says that the program is ready, then calls `take` and reports for each order until stdin ends. */
void samples_serve(struct script *script, void (*take)(struct sample *sample, void *context),
                   void *context);

/* Whether to issue another request, which this counts. */
bool sample_issue(struct sample *sample, uint64_t now_ns);

void sample_record(struct sample *sample, uint64_t latency_ns, size_t answer_bytes);

uint64_t clock_now_ns(void);

/* A whole number in decimal. */
uint32_t argument_number(const char *text);

_Noreturn void die(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
