#include "index/topics.h"

static guint hash_topic(gconstpointer topic)
{
    return (guint)((*(const uint64_t *)topic * 0x9E3779B97F4A7C15U) >> 32);
}

/* The table is a set of each topic's first link, which begins with the topic. */
GHashTable *topics_new(void)
{
    return g_hash_table_new(hash_topic, g_int64_equal);
}

struct topic_link *topics_first(GHashTable *topics, uint64_t topic)
{
    return g_hash_table_lookup(topics, &topic);
}

void topics_join(GHashTable *topics, struct topic_link *link, uint64_t topic, void *member)
{
    *link = (struct topic_link){topic, member, NULL, topics_first(topics, topic)};
    if (link->next != NULL) {
        link->next->previous = link;
    }
    g_hash_table_add(topics, link);
}

void topics_leave(GHashTable *topics, struct topic_link *link)
{
    if (link->next != NULL) {
        link->next->previous = link->previous;
    }
    if (link->previous != NULL) {
        link->previous->next = link->next;
    } else if (link->next != NULL) {
        g_hash_table_add(topics, link->next);
    } else {
        g_hash_table_remove(topics, link);
    }
}
