/* A progress bar on standard error. It shows only on a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdint.h>

/* `fraction` is negative when the total is unknown. Frequent calls are cheap. */
void progress_show(double fraction, uint64_t amount, const char *unit);

/* Wipes the bar, so that a message can take its line. */
void progress_clear(void);

#endif
