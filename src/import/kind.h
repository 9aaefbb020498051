/* What differs between importing notifications, users and marks. */
#ifndef IMPORT_KIND_H
#define IMPORT_KIND_H

#include "base/limits.h"
#include "import/copies.h"
#include "import/dates.h"
#include "import/import.h"

/* The reading thread's state. */
struct encoder {
    const char *key_prefix; /* never NULL */
    const char *tenant;     /* of the present row; empty for the default tenant */
    bool checks_keys;       /* for repeats in the file, as the server will not refuse them */
    struct dates dates;
    struct copies copies;     /* of keyless notifications, or of users */
    struct copies given_keys; /* and of the rows that have them */
    uint64_t expired;
    struct json_document document; /* scratch */
    belfry_buffer text;            /* scratch */
};

struct batch_item {
    uint64_t line;
    size_t end; /* in the body */
};

/* Neighbouring rows of one tenant. */
struct batch {
    char tenant[LIMIT_NAME_BYTES + 1]; /* empty for the default tenant */
    belfry_buffer body;                /* {"KIND":[item,item]} */
    VECTOR(struct batch_item) items;
};

/* The sending thread's state. */
struct delivery {
    struct client *client;
    const char *key_prefix;
    bool keep_existing;
    struct import_report *report;
    uint64_t failed_line; /* set with an error that is one row's fault */
    uint64_t latest_id;   /* a higher id is a new notification */
    GHashTable *old_ids;  /* by tenant; NULL until needed */
};

struct kind {
    const char *name;
    const struct field *fields;

    /* Appends a row as a JSON object, or nothing if there is nothing to do for it. */
    belfry_status (*encode)(struct encoder *encoder, const struct row *row, belfry_buffer *item,
                            belfry_error *error);

    /* Checks an item as the server would. */
    belfry_status (*validate)(struct encoder *encoder, struct slice item, belfry_error *error);

    /* `send` traces a refusal to its row, so only a dry run needs `validate`. */
    bool server_validates;

    /* Adds to the report. */
    belfry_status (*send)(struct delivery *delivery, const struct batch *batch,
                          belfry_error *error);
};

extern const struct kind notification_kind;
extern const struct kind user_kind;
extern const struct kind mark_kind;

/* Validates the body of a request without a server. */
belfry_status kind_validate(belfry_action action, const char *user, struct slice body,
                            belfry_error *error);

/* Reads a name into `copy`, which has room for the longest. The value may be missing. */
belfry_status kind_copy_name(const struct value *value, const char *field, char *copy,
                             belfry_error *error);

/* Takes "list[17]." off the front of a refusal, if it is there, and gives the 17. */
bool kind_take_index(belfry_error *error, const char *list, size_t *index);

/* A body with the items from `first` up to `end`: the batch's own, or one made in empty `room`. */
struct slice batch_part(const struct batch *batch, size_t first, size_t end, belfry_buffer *room);

/* The items of a batch, as a JSON array that lasts as long as `document`. */
belfry_status batch_parse(const struct batch *batch, struct json_document *document,
                          const struct json **items, belfry_error *error);

/* NULL for the default tenant. */
const char *batch_tenant(const struct batch *batch);

/* Posts a body in the batch's tenant. */
belfry_status batch_post(const struct batch *batch, struct client *client, const char *path,
                         struct slice body, const struct json **answer, belfry_error *error);

#endif
