/*
 * Commands: requests that were validated and encoded. A command is its bytes. Applying the same
 * bytes at the same time to the same state has the same result, on any node.
 *
 *     action | tenant | user | key | id | entries
 *
 * The entries are drafts, one edit, user edits, or user marks, as the action needs.
 */
#ifndef WIRE_COMMAND_H
#define WIRE_COMMAND_H

#include "base/codec.h"
#include "base/vector.h"
#include "inbox/mark.h"
#include "store/payload.h"

/* Commands of the engine's own, numbered apart from belfry_action. */
enum {
    ACTION_EPOCH = 64, /* `id` is the stamp of the changes that follow */
    ACTION_RETENTION,  /* the entry is a struct retention */
    ACTION_CHECKPOINT, /* changes nothing: see store.h */
    ACTION_BATCH_RULES /* the entry is a struct batch_rules */
};

/* A long `to.users` list whose names are still to be inserted into a notification's JSON. */
struct deferred_users {
    number_vector users; /* empty if nothing is deferred */
    size_t offset;       /* in the JSON */
    uint64_t tenant;
    uint64_t index_id; /* user numbers are valid only with the index that has this id */
};

struct belfry_command {
    belfry_buffer bytes;

    /* While it is queued: */
    void (*done)(void *context);
    void *context;
    belfry_command *next;

    /* Filled when it is applied: */
    number_vector ids; /* the notifications that it made, found or changed */
    bool repeated;
    bool gone;
    belfry_buffer result;                 /* if `done` is set: see apply/result.h */
    struct deferred_users deferred_users; /* of `result` */
    belfry_error outcome; /* last, so that threads hand few cache lines to each other */
};

/* A command's bytes, taken apart. Absent names are empty. */
struct envelope {
    unsigned action;
    struct slice tenant;
    struct slice user;
    struct slice key;
    uint64_t id;
    struct slice entries;
};

/* A command that has an envelope and no entries yet. */
belfry_command *command_new(const struct envelope *envelope);
belfry_command *command_sized_new(const struct envelope *envelope, size_t expected_bytes);
struct envelope command_open(const belfry_command *command);

/* A notification that has no id yet. Its sections hold: */
enum draft_section {
    DRAFT_KEY,       /* a name, or nothing */
    DRAFT_RULE,      /* see rule.h */
    DRAFT_USERS,     /* a list of names */
    DRAFT_EXCEPT,    /* a list of names */
    DRAFT_TAGS,      /* a set of names */
    DRAFT_TITLE,     /* this and the next three: pieces of the payload */
    DRAFT_BODY,      /* */
    DRAFT_URL,       /* */
    DRAFT_DATA,      /* */
    DRAFT_LAST_PIECE /* PIECE_REST */
};

struct draft {
    struct slice sections[DRAFT_LAST_PIECE + 1];
    unsigned form; /* enum form */
    bool has_rule;
    int64_t time_ms;      /* or TIMESTAMP_NONE */
    int64_t expires_ms;   /* or TIMESTAMP_NONE */
    uint64_t fingerprint; /* of a keyed draft's content, however it was spelt */
};

/* Appends what follows a draft's sections. */
void draft_finish(belfry_buffer *entries, const struct draft *draft);
void draft_take(struct decoder *entries, struct draft *draft);

/* An edit is, for each of PIECE_TITLE to PIECE_DATA, whether it changes and then a section. */

enum user_edit_field { EDIT_REGISTER = 1, EDIT_LABELS = 2, EDIT_SINCE = 4, EDIT_MUTED = 8 };

/* A change of a profile. All lists are sets of names. */
struct user_edit {
    struct slice user;
    unsigned fields;
    int64_t since_ms;
    struct slice labels; /* with EDIT_LABELS, replaces the labels; otherwise adds to them */
    struct slice removed_labels;
    struct slice muted;
};

void user_edit_encode(belfry_buffer *entries, const struct user_edit *edit);
struct user_edit user_edit_take(struct decoder *entries);

struct user_mark {
    struct slice user;
    struct mark mark;
};

void user_mark_encode(belfry_buffer *entries, const struct user_mark *mark);
struct user_mark user_mark_take(struct decoder *entries);

/* The parameters of a retention command. */
struct retention {
    uint64_t max_age_ms; /* 0 for no limit */
    uint64_t max_count;  /* 0 for no limit */
    /* If not 0, max_age_ms is suspended and timers with a deadline up to this time are skipped. */
    int64_t postponed_through_ms;
    /* If the command's time is later, the clock has stepped and only max_count is applied. */
    int64_t valid_until_ms;
};

belfry_command *retention_command_new(struct retention retention);
struct retention retention_take(struct decoder *entries);

/*
 * The inputs of the state machine that depend on the release or the node that accepted a batch of
 * commands. A cluster logs them with the batch, so that every node computes the same result.
 */
struct batch_rules {
    uint64_t format;            /* the STORE_FORMAT of that release */
    uint64_t max_charged_bytes; /* the limit on ledger.charged_bytes: see apply/admission.h */
};

/* The rules of a batch that has no ACTION_BATCH_RULES command. */
constexpr struct batch_rules FORMAT_1_BATCH_RULES = {.format = 1, .max_charged_bytes = UINT64_MAX};

belfry_command *batch_rules_command_new(struct batch_rules rules);
struct batch_rules batch_rules_take(struct decoder *entries);

#endif
