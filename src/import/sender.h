/* Gathers items into batches, and sends one from its own thread while the next is being read. */
#ifndef IMPORT_SENDER_H
#define IMPORT_SENDER_H

#include "import/kind.h"

struct sender;

/* `delivery`, and the report's counts of what was sent, belong to the sender until it finishes. */
struct sender *sender_start(const struct kind *kind, struct delivery *delivery);

/* Whether this item fits the batch being gathered. If not, flush first. */
bool sender_has_room(const struct sender *sender, const char *tenant, struct slice item);

void sender_add(struct sender *sender, const char *tenant, struct slice item, uint64_t line);

/* Waits for the batch in flight, then sends the one gathered. False once any has failed. */
bool sender_flush(struct sender *sender);

/* Waits for the batch in flight, drops any that was not flushed, and frees the sender. */
belfry_status sender_finish(struct sender *sender, belfry_error *error);

#endif
