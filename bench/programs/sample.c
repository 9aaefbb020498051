#include "sample.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile sig_atomic_t interrupted;

void die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_printerr("%s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    exit(EXIT_FAILURE);
}

uint32_t argument_number(const char *text)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &number, NULL)) {
        die("not a number: %s", text);
    }
    return (uint32_t)number;
}

uint64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void script_load(struct script *script, const char *path, uint32_t opening)
{
    gsize size = 0;
    GError *error = NULL;
    g_clear_pointer(&script->bytes, g_free);
    if (!g_file_get_contents(path, &script->bytes, &size, &error)) {
        die("%s", error->message);
    }
    script->path = path;
    script->opening = script->next = opening;
    script->records.count = 0;
    for (size_t at = 0; at + sizeof(uint32_t) <= size;) {
        uint32_t length;
        memcpy(&length, script->bytes + at, sizeof length);
        at += sizeof length;
        VECTOR_PUSH(&script->records, (struct slice){script->bytes + at, GUINT32_FROM_LE(length)});
        at += GUINT32_FROM_LE(length);
    }
    if (script->records.count <= opening) {
        die("%s holds no requests", path);
    }
}

struct slice script_next(struct script *script)
{
    if (script->next == script->records.count) {
        script->next = script->opening;
    }
    return script->records.items[script->next++];
}

bool sample_issue(struct sample *sample, uint64_t now_ns)
{
    bool over = interrupted || now_ns >= sample->deadline_ns || sample->issued >= sample->limit;
    if (over && sample->issued > 0) {
        return false;
    }
    sample->issued++;
    return true;
}

void sample_record(struct sample *sample, uint64_t latency_ns, size_t answer_bytes)
{
    VECTOR_PUSH(&sample->latencies_ns, latency_ns);
    sample->bytes += answer_bytes;
}

static int latency_compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* By nearest rank. */
static double percentile_us(const number_vector *sorted_ns, uint64_t percent)
{
    uint64_t rank = (sorted_ns->count * percent + 99) / 100;
    return (double)sorted_ns->items[rank - 1] / 1e3;
}

static void sample_report(struct sample *sample)
{
    double seconds = (double)(clock_now_ns() - sample->start_ns) / 1e9;
    number_vector *latencies = &sample->latencies_ns;
    qsort(latencies->items, latencies->count, sizeof(uint64_t), latency_compare);
    g_print("{\"requests\":%u,\"seconds\":%.9f,\"bytes\":%" G_GUINT64_FORMAT
            ",\"p50_us\":%.3f,\"p99_us\":%.3f,\"max_us\":%.3f}\n",
            latencies->count, seconds, sample->bytes, percentile_us(latencies, 50),
            percentile_us(latencies, 99), percentile_us(latencies, 100));
}

static void interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

void samples_serve(struct script *script, void (*take)(struct sample *sample, void *context),
                   void *context)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
    g_print("{}\n");
    char order[64];
    while (fgets(order, sizeof order, stdin) != NULL) {
        if (strcmp(order, "reload\n") == 0) {
            script_load(script, script->path, script->opening);
            g_print("{}\n");
            continue;
        }
        char *rest = NULL;
        double seconds = strtod(order, &rest);
        struct sample sample = {.limit = strtoull(rest, NULL, 10), .start_ns = clock_now_ns()};
        sample.deadline_ns = sample.start_ns + (uint64_t)(seconds * 1e9);
        take(&sample, context);
        interrupted = 0;
        sample_report(&sample);
        VECTOR_FREE(&sample.latencies_ns);
    }
}
