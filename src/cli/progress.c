#include "cli/progress.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define REDRAW_US 100000
#define WIPE_LINE "\r\033[K"

static gint64 drawn_us; /* 0 while there is no bar */

void progress_show(double fraction, uint64_t amount, const char *unit)
{
    static const char bar[] = "==============================";
    const int width = sizeof bar - 1;
    gint64 now_us = g_get_monotonic_time();
    if (now_us - drawn_us < REDRAW_US || !isatty(STDERR_FILENO)) {
        return;
    }
    drawn_us = now_us;
    (void)fputs(WIPE_LINE, stderr);
    if (fraction >= 0) {
        fraction = MIN(fraction, 1);
        (void)fprintf(stderr, "[%-*.*s] %3.0f%%  ", width, (int)(fraction * width), bar,
                      fraction * 100);
    }
    (void)fprintf(stderr, "%" PRIu64 " %s", amount, unit);
}

void progress_clear(void)
{
    if (drawn_us != 0) {
        (void)fputs(WIPE_LINE, stderr);
        drawn_us = 0;
    }
}
