/* Making and dropping the members of the index. For this folder only. */
#ifndef INDEX_MEMBERS_H
#define INDEX_MEMBERS_H

#include "index/index.h"

/* Told of work done, at points where readers may be let in. {0} when there are no readers. */
struct breather {
    void (*breathe)(void *context, size_t work);
    void *context;
};

static inline void take_breath(struct breather breather, size_t work)
{
    if (breather.breathe != NULL) {
        breather.breathe(breather.context, work);
    }
}

void tenant_add(struct index *index, uint64_t number, struct slice name);

/* Hides a tenant from readers, who may then be let in while it is freed. */
void tenant_unlink(struct index *index, struct tenant *tenant);
void tenant_free(struct index *index, struct tenant *tenant, struct breather breather);

void rule_add(struct index *index, struct tenant *tenant, uint64_t number, struct slice bytes);
void rule_drop(struct index *index, struct rule *rule);

struct person *person_ensure(struct index *index, struct tenant *tenant, uint64_t user);
void person_drop(struct index *index, struct person *person);

/* Adds `exclusion` to the user's exclusions if `present`, and otherwise removes it. */
void person_set_exclusion(struct index *index, struct person *person, struct pair exclusion,
                          bool present);

enum delivery {
    DELIVER_ENTRY = 1, /* add or remove the notification, as the change's kind says */
    DELIVER_FEED = 2   /* add the change to feeds */
};

/* Brings a change that has a header to the sources of its audience. */
void index_deliver(struct index *index, const struct change *change,
                   const struct audience *audience, unsigned delivery, struct breather breather);

/* Notes a logged change that has no header, for sync and replay. */
void index_remember(struct index *index, const struct change *change);

#endif
