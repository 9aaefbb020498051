#include "query/watch.h"

/* The mutex is released after so many recipients, so that arming never waits long. */
#define RECIPIENTS_PER_LOCK 4096

struct belfry_watch {
    struct watches *watches;
    void (*wake)(void *context);
    void *context;

    /* Under the mutex: */
    bool armed;
    uint64_t cursor;      /* where it was left */
    uint64_t quiet_until; /* once awake: nothing concerns the user from `cursor` to this */
    LIST_ENTRY(belfry_watch) in_awake;

    /* What it is filed under, if it has links: */
    VECTOR(struct topic_link) links;
    uint64_t tenant_topic;
    uint64_t user;
    struct viewer viewer;
};

void watches_init(struct watches *watches, uint64_t head)
{
    *watches = (struct watches){.topics = topics_new(), .checked = head};
    pthread_mutex_init(&watches->mutex, NULL);
}

void watches_free(struct watches *watches)
{
    ASSERT(watches->count == 0);
    g_hash_table_destroy(watches->topics);
    pthread_mutex_destroy(&watches->mutex);
}

belfry_watch *watch_new(struct watches *watches, void (*wake)(void *context), void *context)
{
    belfry_watch *watch = g_new(belfry_watch, 1);
    *watch = (belfry_watch){watches, wake, context};
    pthread_mutex_lock(&watches->mutex);
    watches->count++;
    pthread_mutex_unlock(&watches->mutex);
    return watch;
}

/* A filed watch is either armed or in the awake list. This takes it out of that state. */
static void leave_state(belfry_watch *watch)
{
    if (watch->armed) {
        watch->watches->armed_count--;
    } else if (watch->links.count > 0) {
        LIST_REMOVE(watch, in_awake);
    }
}

static void enter_state(belfry_watch *watch, bool armed)
{
    watch->armed = armed;
    if (armed) {
        watch->watches->armed_count++;
    } else {
        LIST_INSERT_HEAD(&watch->watches->awake, watch, in_awake);
    }
}

static void unfile(belfry_watch *watch)
{
    for (uint32_t i = 0; i < watch->links.count; i++) {
        topics_leave(watch->watches->topics, &watch->links.items[i]);
    }
    VECTOR_FREE(&watch->links);
}

void belfry_watch_free(belfry_watch *watch)
{
    if (watch == NULL) {
        return;
    }
    pthread_mutex_lock(&watch->watches->mutex);
    leave_state(watch);
    unfile(watch);
    watch->watches->count--;
    pthread_mutex_unlock(&watch->watches->mutex);
    viewer_free(&watch->viewer);
    g_free(watch);
}

void watches_reset(struct watches *watches, uint64_t head)
{
    pthread_mutex_lock(&watches->mutex);
    size_t count = 0;
    uint64_t *topics = g_new(uint64_t, g_hash_table_size(watches->topics));
    GHashTableIter each;
    g_hash_table_iter_init(&each, watches->topics);
    for (void *first = NULL; g_hash_table_iter_next(&each, &first, NULL);) {
        topics[count++] = ((const struct topic_link *)first)->topic;
    }
    while (count > 0) {
        const struct topic_link *link = topics_first(watches->topics, topics[count - 1]);
        if (link == NULL) {
            count--;
            continue;
        }
        belfry_watch *watch = link->member;
        leave_state(watch);
        unfile(watch);
        if (watch->armed) {
            watch->armed = false;
            watch->wake(watch->context);
        }
    }
    g_free(topics);
    watches->checked = head;
    pthread_mutex_unlock(&watches->mutex);
}

static void file_under(belfry_watch *watch, uint64_t topic)
{
    topics_join(watch->watches->topics, &watch->links.items[watch->links.count++], topic, watch);
}

/* A user's number, unlike a hash, is small, and serves as their topic as it is. */
static void file(belfry_watch *watch, const struct scope *scope, struct slice tenant,
                 struct slice user_key)
{
    const name_vector *labels = &scope->viewer.labels;
    unfile(watch);
    viewer_set(&watch->viewer, &scope->viewer.profile);
    watch->user = scope->user;
    watch->tenant_topic = hash_stable(tenant);
    VECTOR_RESERVE(&watch->links, labels->count + 3);
    file_under(watch, watch->tenant_topic);
    file_under(watch, hash_keyed(user_key));
    file_under(watch, watch->user);
    for (uint32_t i = 0; i < labels->count; i++) {
        file_under(watch, topic_of_label(watch->tenant_topic, labels->items[i]));
    }
}

void watch_leave_at(belfry_watch *watch, const struct inbox *inbox, struct slice tenant,
                    struct slice user_key, uint64_t cursor)
{
    const struct scope *scope = &inbox->scope;
    pthread_mutex_lock(&watch->watches->mutex);
    leave_state(watch);
    if (watch->links.count == 0 || watch->user != scope->user ||
        !profile_equal(&watch->viewer.profile, &scope->viewer.profile)) {
        file(watch, scope, tenant, user_key);
    }
    watch->cursor = watch->quiet_until = cursor;
    enter_state(watch, cursor == inbox->position.change);
    pthread_mutex_unlock(&watch->watches->mutex);
}

bool watch_resume(belfry_watch *watch, uint64_t *cursor)
{
    pthread_mutex_lock(&watch->watches->mutex);
    bool resumes = watch->links.count > 0 && watch->cursor == *cursor;
    if (resumes) {
        *cursor = MAX(*cursor, watch->armed ? watch->watches->checked : watch->quiet_until);
    }
    pthread_mutex_unlock(&watch->watches->mutex);
    return resumes;
}

uint64_t watches_oldest_needed(struct watches *watches, uint64_t at_least)
{
    uint64_t oldest = UINT64_MAX;
    pthread_mutex_lock(&watches->mutex);
    for (const belfry_watch *watch = LIST_FIRST(&watches->awake); watch != NULL;
         watch = LIST_NEXT(watch, in_awake)) {
        if (watch->quiet_until >= at_least) {
            oldest = MIN(oldest, watch->quiet_until);
        }
    }
    pthread_mutex_unlock(&watches->mutex);
    return oldest;
}

struct notifier {
    struct watches *watches;
    const struct index *index;
    const struct change *change;
    struct audience audience;
    GHashTable *settled; /* rules that no armed watch matches any more, or NULL */
};

enum reach {
    REACH_NONE,     /* nor will any later change under the same rule */
    REACH_NOT_THIS, /* but a later one may */
    REACH_WAKES
};

static enum reach reach(const struct notifier *notifier, const belfry_watch *watch)
{
    const struct change *change = notifier->change;
    const struct header *header = &change->header;
    if (!change_has_header(change)) {
        return watch->cursor < change->number ? REACH_WAKES : REACH_NOT_THIS;
    }
    const struct rule *rule = index_rule(notifier->index, header_condition(header));
    if (rule != NULL && !viewer_matches(&watch->viewer, rule->bytes)) {
        return REACH_NONE;
    }
    return watch->cursor < change->number &&
                   viewer_wants(&watch->viewer, header->tags, header->time_ms) &&
                   !numbers_have(&notifier->audience.excepted, watch->user)
               ? REACH_WAKES
               : REACH_NOT_THIS;
}

/* Returns whether any watch was left asleep that a later change might wake. */
static bool wake_topic(const struct notifier *notifier, uint64_t topic)
{
    bool spared = false;
    for (const struct topic_link *link = topics_first(notifier->watches->topics, topic);
         link != NULL; link = link->next) {
        belfry_watch *watch = link->member;
        enum reach result = watch->armed ? reach(notifier, watch) : REACH_NONE;
        spared |= result == REACH_NOT_THIS;
        if (result == REACH_WAKES) {
            leave_state(watch);
            enter_state(watch, false);
            watch->quiet_until = notifier->change->number - 1;
            watch->wake(watch->context);
        }
    }
    return spared;
}

/* A watch that is armed during this journal has read all of it, so a settled rule stays so. */
static void wake_rule(struct notifier *notifier, const struct rule *rule)
{
    if (notifier->settled == NULL) {
        notifier->settled = g_hash_table_new(NULL, NULL);
    }
    if (g_hash_table_contains(notifier->settled, rule)) {
        return;
    }
    bool spared = false;
    for (uint32_t i = 0; i < rule->link_count; i++) {
        spared |= wake_topic(notifier, rule->links[i].topic);
    }
    if (!spared) {
        g_hash_table_add(notifier->settled, (void *)rule);
    }
}

static void wake_audience(struct notifier *notifier)
{
    const struct change *change = notifier->change;
    const number_vector *recipients = &notifier->audience.recipients;
    ASSERT(audience_decode(change->audience, &change->header, &notifier->audience));
    if (!header_is_direct(&change->header)) {
        wake_rule(notifier, index_rule(notifier->index, change->header.rule));
    }
    for (uint32_t i = 0; i < recipients->count; i++) {
        wake_topic(notifier, recipients->items[i]);
        if ((i + 1) % RECIPIENTS_PER_LOCK == 0) {
            pthread_mutex_unlock(&notifier->watches->mutex);
            pthread_mutex_lock(&notifier->watches->mutex);
        }
    }
}

/* Erasing a user and changing a profile both come with a CHANGE_TOUCH. */
static void wake_concerned(struct notifier *notifier)
{
    const struct change *change = notifier->change;
    if (change_has_header(change)) {
        wake_audience(notifier);
    } else if (change->kind == CHANGE_MARK) {
        wake_topic(notifier, change->subject);
    } else if (change->kind == CHANGE_TOUCH) {
        wake_topic(notifier, hash_keyed(change->text));
    } else if (change->kind == CHANGE_ERASE_TENANT) {
        wake_topic(notifier, change->amount);
    }
}

void watches_notify(struct watches *watches, const struct index *index, struct slice journal)
{
    struct change change;
    struct notifier notifier = {watches, index, &change};
    struct decoder in = {journal};
    pthread_mutex_lock(&watches->mutex);
    while (watches->armed_count > 0 && journal_next(&in, &change)) {
        wake_concerned(&notifier);
        pthread_mutex_unlock(&watches->mutex);
        pthread_mutex_lock(&watches->mutex);
    }
    watches->checked = index->head.change;
    pthread_mutex_unlock(&watches->mutex);
    audience_free(&notifier.audience);
    g_clear_pointer(&notifier.settled, g_hash_table_destroy);
}
