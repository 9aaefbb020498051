/*
 * What the tables hold. Numbers in keys are big-endian; those in values are varints.
 *
 *   table     key                    head                              tail
 *   meta      0                      format
 *   meta      1                      struct ledger
 *   meta      2                      a cluster's node only: see cluster/place.h
 *   meta      3                      a random number: see wal.h
 *   epochs    first change           stamp
 *   tenants   0, name                tenant
 *   tags      tenant, tag            notifications that have it
 *   tags      tenant                 tags in use
 *   rules     tenant, hash of rule   rule number, rule (rule.h)
 *   users     tenant, name           struct account
 *   names     tenant, user           name
 *   flags     tenant, user           struct folded
 *   keys      tenant, key            struct known_key
 *   headers   id                     struct header                     struct audience
 *   payloads  id                     the item as it is sent            see payload.h
 *   timers    deadline, id           nothing: the notification expires;
 *                                    or a key of "keys": it is forgotten
 *   log       change number          struct change (change.h)          struct audience
 *
 * Tenants, users and rules are numbered from 1, and 0 stands for none. Those numbers are private
 * to one store. Decoded slices borrow from the bytes that they were decoded from.
 */
#ifndef STORE_RECORDS_H
#define STORE_RECORDS_H

#include "inbox/profile.h"
#include "store/store.h"

#define FORMAT_KEY 0 /* this record has the same encoding in every release */
#define LEDGER_KEY 1
#define PLACE_KEY 2
#define SALT_KEY 3

/* The store's counters. All zero in a new store. */
struct ledger {
    uint64_t head;   /* the last change number given out */
    uint64_t floor;  /* changes up to this one have left the log */
    uint64_t latest; /* the last notification id given out */
    uint64_t notifications;
    uint64_t last_tenant;
    uint64_t last_user;
    uint64_t last_rule;
    uint64_t last_erasure; /* the change that last erased a user or a tenant */
    uint64_t clock_ms;     /* the last arrival time */
    /* Absent from format 1, where they decode as 0: */
    uint64_t max_age_ms; /* this and the next: the retention settings that were last applied */
    uint64_t max_count;
    uint64_t charged_bytes; /* running total of the index memory charged: see apply/admission.h */
};

belfry_status ledger_load(struct txn *txn, struct ledger *ledger);
void ledger_encode(belfry_buffer *buffer, const struct ledger *ledger);

/* Reads a record whose head is one number. An absent record gives 0. */
belfry_status number_load(struct txn *txn, enum table table, struct slice key, uint64_t *number);
belfry_status number_decode(struct txn *txn, const struct record *record, uint64_t *number);
belfry_status number_store(struct txn *txn, enum table table, struct slice key, uint64_t number);

belfry_status tenant_load(struct txn *txn, struct slice name, uint64_t *tenant);

belfry_status rule_decode(struct txn *txn, const struct record *record, uint64_t *number,
                          struct slice *rule);
struct slice rule_key(struct key *key, uint64_t tenant, struct slice rule);

/* Anyone who was registered, has muted or marked, or is named in an audience. */
struct account {
    uint64_t user;
    uint64_t reset_at; /* the change that last altered the profile */
    struct profile profile;
};

/* An absent account has user 0 and a blank profile. */
belfry_status account_load(struct txn *txn, uint64_t tenant, struct slice name,
                           struct account *account);
belfry_status account_decode(struct txn *txn, const struct record *record, struct account *account);
void account_encode(belfry_buffer *buffer, const struct account *account);

/* An absent name is empty. */
belfry_status name_load(struct txn *txn, uint64_t tenant, uint64_t user, struct slice *name);

/* A user's flags as of one change, as encoded runs. query/flags.h explains the two kinds. */
struct folded {
    uint64_t through;
    struct slice shown;
    struct slice parked;
};

/* Absent flags are all zero. */
belfry_status folded_load(struct txn *txn, uint64_t tenant, uint64_t user, struct folded *folded);
belfry_status folded_decode(struct txn *txn, const struct record *record, struct folded *folded);
void folded_encode(belfry_buffer *buffer, const struct folded *folded);

struct known_key {
    uint64_t id;          /* 0 if the key is absent */
    uint64_t fingerprint; /* of the content first sent */
    int64_t published_ms;
};

belfry_status known_key_load(struct txn *txn, uint64_t tenant, struct slice name,
                             struct known_key *known);
belfry_status known_key_decode(struct txn *txn, const struct record *record,
                               struct known_key *known);
void known_key_encode(belfry_buffer *buffer, const struct known_key *known);

/* Deadlines lie after 1970, so they sort as unsigned numbers. */
static inline struct slice timer_key(struct key *key, int64_t deadline_ms, uint64_t id)
{
    return key_numbers(key, (uint64_t)deadline_ms, id);
}

/* The second number of a key that has two, or 0. */
static inline uint64_t record_second_number(const struct record *record)
{
    return record->key.size == 16 ? read_be64(record->key.data + 8) : 0;
}

/* BELFRY_DAMAGED unless `in` has read the whole of a record, and no more. */
belfry_status record_decoded(struct txn *txn, const struct record *record,
                             const struct decoder *in);

#endif
