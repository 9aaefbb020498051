/* What decides which notifications a user sees, apart from lists that name them. */
#ifndef INBOX_PROFILE_H
#define INBOX_PROFILE_H

#include "base/codec.h"
#include "base/timestamp.h"
#include "inbox/names.h"

struct profile {
    bool registered;
    int64_t since_ms;    /* or TIMESTAMP_NONE */
    struct slice labels; /* a set of names */
    struct slice muted;  /* a set of names */
};

/* That of a user of whom nothing is known. */
#define PROFILE_BLANK ((struct profile){.since_ms = TIMESTAMP_NONE})

bool profile_equal(const struct profile *a, const struct profile *b);
void profile_encode(belfry_buffer *buffer, const struct profile *profile);
struct profile profile_take(struct decoder *in);

/* Appends `"labels":[...],"muted":[...]`, and `since` if there is one. */
void profile_append_json(belfry_buffer *buffer, const struct profile *profile);

/* Appends `{"muted":[...]}`. */
void profile_append_mutes_json(belfry_buffer *buffer, const struct profile *profile);

/* A profile that owns its bytes and is ready to be tested. Start from {0}. */
struct viewer {
    struct profile profile;
    name_vector labels;
    name_vector muted;
    char *bytes;
};

/* Copies a profile into a viewer, replacing what it held. */
void viewer_set(struct viewer *viewer, const struct profile *profile);
void viewer_free(struct viewer *viewer);
size_t viewer_bytes(const struct viewer *viewer);

/* `everyone` matches all users, and any other rule only registered ones. */
bool viewer_matches(const struct viewer *viewer, struct slice rule);

/* Whether the viewer's mutes and `since` let a notification through. */
static inline bool viewer_wants(const struct viewer *viewer, struct slice tags, int64_t time_ms)
{
    return time_ms >= viewer->profile.since_ms && !names_meet(&viewer->muted, tags);
}

#endif
