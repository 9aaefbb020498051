/*
 * A batch: the commands of one row of the log, sealed under its token.
 *
 *     (varint id in the outbox, or 0 | varint size | command)... | checksum
 *
 * The first batch on each connection begins an epoch. Connections do not outlive a failover or a
 * restore, so whatever history follows one gives its cursors a stamp of its own. Every batch then
 * states its rules, and ends with a retention command, so that no reader sees more than the
 * settings keep.
 */
#ifndef CLUSTER_BATCH_H
#define CLUSTER_BATCH_H

#include "cluster/link.h"
#include "wire/command.h"

/* What the sending node adds to the commands of each batch. */
struct batch_settings {
    struct batch_rules rules;
    struct retention retention;
    /* Not sent; the state from which `rules` was computed: */
    uint64_t free_index_bytes;
    uint64_t max_user_count;
};

struct batch {
    uint64_t token;      /* random; a batch is appended at most once, however often it is sent */
    uint64_t sent_after; /* a position that the log had reached before it was first sent */
    struct batch_settings settings;
    const belfry_command *commands; /* a list, which may be empty */
    const uint64_t *outbox_ids;     /* one for each command, or NULL */
};

/* A row of the log. */
struct row {
    uint64_t position;
    uint64_t stamp;
    uint64_t token;
    int64_t time_ms;
    struct slice commands; /* a batch, less its checksum */
};

/* What became of a batch. Start from {0}, and free `bytes`. */
struct receipt {
    struct row row;          /* its stamp is 0 if belfry.append_batch declined the batch */
    uint64_t previous_stamp; /* 0 unless this very call made the row, and so knows all of it */
    belfry_buffer bytes;
};

belfry_status batch_append(struct link *link, const struct batch *batch, struct receipt *receipt,
                           belfry_error *error);

struct batch_entry {
    uint64_t outbox_id;
    struct slice command;
};

/* Reads on in a row's commands. False at its end. */
bool batch_take(struct decoder *in, struct batch_entry *entry);

#endif
