#include "query/cache.h"

#include "base/deadline.h"

#define HASTY_WAIT_MS 2

/* What malloc and the table add to an entry and its parts. */
#define ENTRY_OVERHEAD_BYTES 160

void cache_init(struct cache *cache, size_t inbox_budget, size_t view_budget)
{
    *cache = (struct cache){
        .entries = slice_table_new(NULL), .inbox_budget = inbox_budget, .view_budget = view_budget};
    pthread_mutex_init(&cache->mutex, NULL);
    TAILQ_INIT(&cache->all);
    TAILQ_INIT(&cache->with_views);
}

static void set_view_bytes(struct cache *cache, struct cache_entry *entry, size_t bytes)
{
    if (entry->view_bytes > 0) {
        TAILQ_REMOVE(&cache->with_views, entry, in_with_views);
    }
    cache->view_bytes += bytes - entry->view_bytes;
    entry->view_bytes = bytes;
    if (bytes > 0) {
        TAILQ_INSERT_TAIL(&cache->with_views, entry, in_with_views);
    }
}

static void drop_entry(struct cache *cache, struct cache_entry *entry)
{
    set_view_bytes(cache, entry, 0);
    cache->inbox_bytes -= entry->inbox_bytes;
    TAILQ_REMOVE(&cache->all, entry, in_all);
    g_hash_table_remove(cache->entries, entry);
    inbox_free(&entry->inbox);
    pthread_mutex_destroy(&entry->mutex);
    g_free(entry);
}

/* An entry that nobody has taken is guarded by the cache's mutex alone. */
static void keep_to_budgets(struct cache *cache)
{
    struct cache_entry *next = NULL;
    for (struct cache_entry *entry = TAILQ_FIRST(&cache->all);
         entry != NULL && cache->inbox_bytes > cache->inbox_budget; entry = next) {
        next = TAILQ_NEXT(entry, in_all);
        if (entry->users == 0) {
            drop_entry(cache, entry);
        }
    }
    for (struct cache_entry *entry = TAILQ_FIRST(&cache->with_views);
         entry != NULL && cache->view_bytes > cache->view_budget; entry = next) {
        next = TAILQ_NEXT(entry, in_with_views);
        if (entry->users == 0) {
            views_free(&entry->inbox.derived.views);
            set_view_bytes(cache, entry, 0);
        }
    }
}

void cache_free(struct cache *cache)
{
    cache->inbox_budget = 0;
    keep_to_budgets(cache);
    g_hash_table_destroy(cache->entries);
    pthread_mutex_destroy(&cache->mutex);
}

static struct cache_entry *add_entry(struct cache *cache, struct slice key)
{
    struct cache_entry *entry = g_malloc(sizeof *entry + key.size);
    *entry = (struct cache_entry){.key = {entry->key_bytes, key.size},
                                  .inbox_bytes = sizeof *entry + key.size + ENTRY_OVERHEAD_BYTES};
    memcpy(entry->key_bytes, key.data, key.size);
    pthread_mutex_init(&entry->mutex, NULL);
    g_hash_table_add(cache->entries, entry);
    cache->inbox_bytes += entry->inbox_bytes;
    return entry;
}

static bool lock_entry(struct cache_entry *entry, bool hasty)
{
    if (!hasty) {
        return pthread_mutex_lock(&entry->mutex) == 0;
    }
    if (pthread_mutex_trylock(&entry->mutex) == 0) {
        return true;
    }
    struct timespec deadline = deadline_after(CLOCK_REALTIME, HASTY_WAIT_MS);
    return pthread_mutex_timedlock(&entry->mutex, &deadline) == 0;
}

struct cache_entry *cache_take(struct cache *cache, struct slice key, bool hasty)
{
    pthread_mutex_lock(&cache->mutex);
    struct cache_entry *entry = g_hash_table_lookup(cache->entries, &key);
    if (entry != NULL) {
        cache->hits++;
        TAILQ_REMOVE(&cache->all, entry, in_all);
    } else {
        cache->misses++;
        entry = add_entry(cache, key);
    }
    TAILQ_INSERT_TAIL(&cache->all, entry, in_all);
    entry->users++;
    pthread_mutex_unlock(&cache->mutex);
    if (lock_entry(entry, hasty)) {
        return entry;
    }
    pthread_mutex_lock(&cache->mutex);
    entry->users--;
    pthread_mutex_unlock(&cache->mutex);
    return NULL;
}

struct cache_entry *cache_take_present(struct cache *cache, struct slice key)
{
    pthread_mutex_lock(&cache->mutex);
    struct cache_entry *entry = g_hash_table_lookup(cache->entries, &key);
    if (entry != NULL) {
        entry->users++;
    }
    pthread_mutex_unlock(&cache->mutex);
    if (entry != NULL) {
        pthread_mutex_lock(&entry->mutex);
    }
    return entry;
}

void cache_give_back(struct cache *cache, struct cache_entry *entry)
{
    size_t bytes =
        sizeof *entry + entry->key.size + ENTRY_OVERHEAD_BYTES + inbox_bytes(&entry->inbox);
    size_t view_bytes = views_bytes(&entry->inbox.derived.views);
    pthread_mutex_lock(&cache->mutex);
    pthread_mutex_unlock(&entry->mutex);
    cache->inbox_bytes += bytes - entry->inbox_bytes;
    entry->inbox_bytes = bytes;
    set_view_bytes(cache, entry, view_bytes);
    entry->users--;
    keep_to_budgets(cache);
    pthread_mutex_unlock(&cache->mutex);
}

void cache_forget(struct cache *cache, struct slice key)
{
    pthread_mutex_lock(&cache->mutex);
    struct cache_entry *entry = g_hash_table_lookup(cache->entries, &key);
    if (entry != NULL) {
        drop_entry(cache, entry);
    }
    pthread_mutex_unlock(&cache->mutex);
}
