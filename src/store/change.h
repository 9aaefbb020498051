/*
 * Changes: what a transaction did, in the words that the index needs.
 *
 * The first kinds are numbered and kept in the log, from which clients sync, flags are replayed
 * and start-up rebuilds the index. Not every number has a record: registering a user of whom
 * nothing was known takes a number alone. The other kinds only pass, in a journal, from a
 * transaction that has committed to the index.
 */
#ifndef STORE_CHANGE_H
#define STORE_CHANGE_H

#include "inbox/mark.h"
#include "store/header.h"

enum change_kind {
    /*                      subject  amount             text */
    CHANGE_ADD,          /* these three have `header` and `audience` */
    CHANGE_UPDATE,       /* */
    CHANGE_REMOVE,       /* */
    CHANGE_MARK,         /* user                                           and `mark` */
    CHANGE_PROFILE,      /* user                        the profile before */
    CHANGE_ERASE_USER,   /* user     hash of user key */
    CHANGE_ERASE_TENANT, /*          hash of name */

    CHANGE_NEW_TENANT,  /*                             name */
    CHANGE_NEW_RULE,    /* rule                        the rule */
    CHANGE_NEW_EPOCH,   /* change   stamp */
    CHANGE_TOUCH,       /*                             user key: their account is about to change */
    CHANGE_COMMAND_END, /* head     latest id */
    CHANGE_FOLDED,      /* user     size of their flags */
    CHANGE_FLOOR,       /* floor */
    CHANGE_TRIM_USER,   /* user     bulk that left the log */
    CHANGE_TRIM_RULE,   /* rule     1 if it is deleted */
    CHANGE_TRIM_ERASURE /*          hash */
};

#define CHANGE_LAST_LOGGED CHANGE_ERASE_TENANT

struct change {
    enum change_kind kind;
    uint64_t number; /* in the journal, unlogged kinds carry the next number to be given out */
    uint64_t tenant;
    uint64_t subject;
    uint64_t amount;
    struct slice text;
    struct header header;
    struct slice audience; /* filled from a journal; in the log it is the record's tail */
    struct mark mark;
};

static inline bool change_has_header(const struct change *change)
{
    return change->kind <= CHANGE_REMOVE;
}

/* What a user's own change counts against their share of the log. */
static inline uint64_t change_bulk_bytes(const struct change *change)
{
    uint64_t bytes = change->mark.ids.size + change->mark.tags.size + change->text.size;
    return bytes > BULKY_CHANGE_BYTES ? bytes : 0;
}

/* Appends a change to a journal, and returns the bytes there that are its log record's head. */
struct slice journal_append(belfry_buffer *journal, const struct change *change);

/* False at the end of the journal. */
bool journal_next(struct decoder *journal, struct change *change);

belfry_status change_decode(struct txn *txn, const struct record *record, struct change *change);

/* Names a user across tenants: the tenant's name, a NUL, and the user's name. */
struct user_key {
    size_t size;
    char bytes[2 * LIMIT_NAME_BYTES + 1];
};

struct slice user_key_make(struct user_key *key, struct slice tenant, struct slice user);

#endif
