/*
 * A naive model of Belfry: a row of flags for every user and notification, and every question
 * answered by looking at all of them. It shares no code with the engine.
 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "support/fixture.h"

enum { TENANTS = 2, USERS = 6, LABELS = 5, TAGS = 4, KEYS = 12 };
enum { READ = 1, SEEN = 2, ARCHIVED = 4, DELETED = 8 };

#define NO_TIME INT64_MIN
#define DAY_MS (24LL * 60 * 60 * 1000)

/* Sets of users, labels and tags are bits. */
struct note {
    uint64_t id;
    int tenant;
    bool exists;
    int64_t time_ms;
    int64_t arrived_ms;
    int64_t expires_ms;
    unsigned tags;
    unsigned title;

    bool listed; /* it goes to `users` alone */
    unsigned users;
    bool sent_users; /* `to` had a list, which was `users_sent` */
    unsigned users_sent;
    bool frozen;
    bool matched; /* it goes only to those whose labels are a bit of `truth` */
    uint32_t truth;
    unsigned except;

    uint8_t flags[USERS];
    unsigned seen_last_by; /* who was in its audience, and wanted it, when it went */
};

struct member {
    bool registered;
    unsigned labels;
    unsigned muted;
    int64_t since_ms;
    unsigned resets;
};

struct used_key {
    uint64_t id;
    int64_t published_ms;
    char *body;
};

struct model {
    struct fixture *fixture;
    GRand *random;
    VECTOR(struct note) notes; /* id - 1 is the index */
    struct member members[TENANTS][USERS];
    struct used_key keys[TENANTS][KEYS];
    unsigned last_title;
};

struct who {
    int tenant;
    int user;
};

static inline int pick(struct model *model, int count)
{
    return g_rand_int_range(model->random, 0, count);
}

static inline bool one_in(struct model *model, int count)
{
    return pick(model, count) == 0;
}

/* Some of `count` bits, mostly few. */
unsigned pick_bits(struct model *model, int count);
struct who pick_who(struct model *model);

/* A time near the start, coarse enough to be shared. */
int64_t pick_time(struct model *model);

const char *tenant_name(int tenant);
const char *tag_name(int tag);
belfry_user user_of(struct who who);

bool model_matches(const struct note *note, const struct member *member);
bool model_sees(const struct model *model, const struct note *note, struct who who);
void model_remove(struct model *model, struct note *note);

/* Removes what has expired, aged or left the ring. */
void model_retain(struct model *model);

/* The flags and the title's number in an item that the engine sent. */
unsigned item_flags(const struct json *item);
unsigned item_title(const struct json *item);

/* The bits of an array of names such as "t2". */
unsigned name_bits(const struct json *names);

/* Each does one random thing to both the model and the engine, and compares their answers. */
void publish_something(struct model *model);
void amend_something(struct model *model);
void change_someone(struct model *model);
void mark_something(struct model *model);
void erase_something(struct model *model);

/* Compares a user's counts, one item, and their pages under one random filter. */
void compare_inbox(struct model *model, struct who who);

/* A device's copy of one inbox, kept as the sync promise says. */
struct client;
struct client *client_new(struct model *model, struct who who, bool watching);

/* Makes one request, and checks all that can be known of its answer. */
void client_step(struct client *client);

/* Steps until the copy equals the inbox. */
void client_settle(struct client *client);

/* Drops the client's watch, which must not outlive the engine. It makes a new one. */
void client_disconnect(struct client *client);

/* Adds to how often it reached the inbox by changes, and how often it had to reload. */
void client_free(struct client *client, unsigned *agreements, unsigned *resyncs);

#endif
