/* All that is stored of a notification but its text: enough to index it. */
#ifndef STORE_HEADER_H
#define STORE_HEADER_H

#include "store/records.h"

/* Which fields `to` had. */
enum form { FORM_USERS = 1, FORM_EXCEPT = 2, FORM_FREEZE = 4 };

struct header {
    uint64_t id; /* 0 if there is no such notification */
    uint64_t tenant;
    uint64_t rule; /* `everyone` or `match` as sent, or 0 */
    unsigned form;
    int64_t time_ms;
    int64_t arrived_ms;
    int64_t expires_ms; /* or TIMESTAMP_NONE */
    struct slice tags;  /* a set of names */
};

/* Whether it goes to a list of users. Otherwise it goes to whoever matches its rule. */
static inline bool header_is_direct(const struct header *header)
{
    return (header->form & (FORM_USERS | FORM_FREEZE)) != 0;
}

/* The rule that a user must match when they look, or 0. */
static inline uint64_t header_condition(const struct header *header)
{
    return (header->form & FORM_FREEZE) != 0 ? 0 : header->rule;
}

void header_encode(belfry_buffer *buffer, const struct header *header);
struct header header_take(struct decoder *in);
belfry_status header_decode(struct txn *txn, const struct record *record, struct header *header);

/* `record` is for the audience, in its tail. A notification of another tenant is absent. */
belfry_status header_load(struct txn *txn, uint64_t tenant, uint64_t id, struct header *header,
                          struct record *record);

/* Lists of user numbers. Start from {0}; decoding reuses the memory. */
struct audience {
    number_vector users;  /* as sent */
    number_vector except; /* as sent */
    number_vector frozen; /* what `freeze` worked out, before `except` */

    /* Derived when decoding: */
    number_vector recipients; /* those whom a direct notification reaches, perhaps with repeats */
    number_vector excepted;   /* `except`, sorted */
};

/* An audience that names nobody has no bytes. */
void audience_encode(belfry_buffer *buffer, const struct audience *audience);
bool audience_decode(struct slice bytes, const struct header *header, struct audience *audience);

/* Verifies and decodes the tail of a header's or a change's record. */
belfry_status audience_load(struct txn *txn, const struct record *record,
                            const struct header *header, struct audience *audience);
void audience_free(struct audience *audience);

#endif
