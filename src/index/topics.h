/*
 * Who is filed under which 64-bit hash. Topics can collide, so a member is only a candidate:
 * whoever finds one tests it.
 */
#ifndef INDEX_TOPICS_H
#define INDEX_TOPICS_H

#include "base/hash.h"

/* Belongs to its member, and must not move while it is filed. */
struct topic_link {
    uint64_t topic;
    void *member;
    struct topic_link *previous;
    struct topic_link *next;
};

/* A tenant's own topic is the stable hash of its name. This gives that of a name within it. */
static inline uint64_t topic_of_label(uint64_t tenant_topic, struct slice label)
{
    return tenant_topic + hash_keyed(label);
}

GHashTable *topics_new(void);
void topics_join(GHashTable *topics, struct topic_link *link, uint64_t topic, void *member);
void topics_leave(GHashTable *topics, struct topic_link *link);

/* The first of a topic's links, or NULL. */
struct topic_link *topics_first(GHashTable *topics, uint64_t topic);

#endif
