#include "query/inbox.h"

#include "query/overdue.h"

#define UNPRUNED_RUNS 256

/* ---- Loading ---- */

static belfry_status load_account(belfry_reader *reader, struct inbox *inbox, struct slice user)
{
    struct account account = {.profile = PROFILE_BLANK};
    if (inbox->tenant != 0) {
        TRY(reader_open(reader));
        TRY(account_load(reader->txn, inbox->tenant, user, &account));
    }
    if (inbox->tenant != 0 && reader_is_ahead(reader)) {
        struct ledger ledger;
        TRY(ledger_load(reader->txn, &ledger));
        if (MAX(account.reset_at, ledger.last_erasure) > reader->index->head.change) {
            return reader_stale(reader);
        }
    }
    inbox->reset_at = account.reset_at;
    inbox->scope.user = account.user;
    viewer_set(&inbox->scope.viewer, &account.profile);
    return BELFRY_OK;
}

/* Lists in `reader->changes` the user's marks and changes of profile after a number. */
static belfry_status read_own_changes(belfry_reader *reader, const struct person *person,
                                      uint64_t after)
{
    reader->changes.count = 0;
    if (person == NULL) {
        return BELFRY_OK;
    }
    const number_vector *feed = &person->source.feed;
    for (uint32_t i = source_feed_after(&person->source, after); i < feed->count; i++) {
        struct change change;
        struct record record;
        if (feed_kind(feed->items[i]) == FEED_OWN) {
            TRY(reader_spend(reader, STEPS_PER_RECORD));
            TRY(reader_change(reader, feed_number(feed->items[i]), &change, &record));
            VECTOR_PUSH(&reader->changes, change);
        }
    }
    return BELFRY_OK;
}

/* The scope in force at `reader->changes[index]`: that which the next change of profile ended. */
static const struct scope *scope_at(const belfry_reader *reader, const struct scope *present,
                                    uint32_t index, struct scope *past)
{
    for (; index < reader->changes.count; index++) {
        if (reader->changes.items[index].kind == CHANGE_PROFILE) {
            struct profile profile =
                profile_take(&(struct decoder){reader->changes.items[index].text});
            scope_free(past);
            past->user = present->user;
            viewer_set(&past->viewer, &profile);
            scope_refresh(past, present->index, present->tenant);
            return past;
        }
    }
    return present;
}

static belfry_status replay(belfry_reader *reader, struct inbox *inbox, struct scope past[2])
{
    const struct scope *scope = scope_at(reader, &inbox->scope, 0, &past[0]);
    for (uint32_t i = 0; i < reader->changes.count; i++) {
        const struct change *change = &reader->changes.items[i];
        if (change->kind == CHANGE_MARK) {
            TRY(reader_spend(reader,
                             flags_mark_cost(reader, scope, &inbox->flags, &change->mark, false)));
            TRY(flags_mark(reader, scope, &inbox->flags, &change->mark, NULL));
        } else {
            const struct scope *before = scope;
            scope = scope_at(reader, &inbox->scope, i + 1, &past[before == &past[0]]);
            TRY(flags_rescope(reader, before, scope, &inbox->flags));
        }
    }
    return BELFRY_OK;
}

static belfry_status load_flags(belfry_reader *reader, struct inbox *inbox)
{
    struct key key;
    struct folded folded;
    TRY(folded_load(reader->txn, inbox->tenant, inbox->scope.user, &folded));
    TRY(reader_spend(reader, (folded.shown.size + folded.parked.size) / 2));
    if (!runs_decode(folded.shown, &inbox->flags.shown) ||
        !runs_decode(folded.parked, &inbox->flags.parked)) {
        return DAMAGED(reader->txn, TABLE_FLAGS,
                       key_numbers(&key, inbox->tenant, inbox->scope.user), "is malformed");
    }
    inbox->flags.pruned_size = inbox->flags.shown.size;
    TRY(read_own_changes(reader, inbox->scope.person, MAX(folded.through, reader->index->floor)));
    struct scope past[2] = {0};
    belfry_status status = replay(reader, inbox, past);
    scope_free(&past[0]);
    scope_free(&past[1]);
    return status;
}

static belfry_status load(belfry_reader *reader, struct inbox *inbox, const struct tenant *tenant,
                          struct slice user)
{
    inbox->tenant = tenant != NULL ? tenant->number : 0;
    TRY(load_account(reader, inbox, user));
    scope_refresh(&inbox->scope, reader->index, tenant);
    inbox->position = index_position(reader->index, inbox->scope.person);
    TRY(inbox->scope.user != 0 ? load_flags(reader, inbox) : BELFRY_OK);
    inbox->overdue_generation = reader_get_overdue_generation(reader);
    return overdue_hide(reader, &inbox->scope, &inbox->flags, &inbox->overdue_hash);
}

/* ---- Counting ---- */

struct counting {
    uint32_t counts[FLAG_DELETED + 1]; /* of one lane */
    view_vector *views;
    int64_t view_allowance;
};

static void count_span(void *context, const struct span *span)
{
    struct counting *counting = context;
    counting->counts[span->flags] += span->count;
    if (counting->views->count > 0) {
        views_move_span(counting->views, span, FLAG_DELETED, span->flags,
                        &counting->view_allowance);
    }
}

/* Adds what `reader->strands` hold from `first_id` on to the tallies and views. */
static void count_from(belfry_reader *reader, struct inbox *inbox, uint64_t first_id,
                       int64_t view_allowance)
{
    struct counting counting = {.views = &inbox->derived.views, .view_allowance = view_allowance};
    struct walk walk = {&inbox->scope, &inbox->flags.shown, first_id,
                        ID_END - 1,    count_span,          &counting};
    for (uint32_t i = 0; i < reader->strands.count; i++) {
        struct strand strand = reader->strands.items[i];
        memset(counting.counts, 0, sizeof counting.counts);
        walk_strand(&walk, strand);
        for (unsigned flags = 0; flags < FLAG_STATES; flags++) {
            tallies_move(&inbox->derived.tallies, strand.lane->tags->names, FLAG_DELETED, flags,
                         counting.counts[flags]);
        }
    }
}

belfry_status inbox_count(belfry_reader *reader, struct inbox *inbox)
{
    if (!inbox->counted) {
        struct walk walk = {&inbox->scope, &inbox->flags.shown, 1, ID_END - 1};
        scope_strands(&inbox->scope, NULL, 0, &reader->strands);
        TRY(reader_spend(reader, walk_cost(&walk, &reader->strands)));
        count_from(reader, inbox, 1, 0);
        inbox->counted = true;
    }
    return BELFRY_OK;
}

/* ---- Catching up ---- */

struct backlog {
    bool any;
    int64_t to_read; /* arrivals are found in the lanes, and need no reading */
};

static struct backlog measure_backlog(const struct inbox *inbox)
{
    struct backlog backlog = {0};
    for (uint32_t i = 0; i < scope_source_count(&inbox->scope); i++) {
        const struct source *source = scope_source(&inbox->scope, i);
        for (uint32_t j = source_feed_after(source, inbox->position.change); j < source->feed.count;
             j++) {
            backlog.any = true;
            backlog.to_read += feed_kind(source->feed.items[j]) != FEED_CONTENT;
        }
    }
    return backlog;
}

/* Adds to `reader->changes` a source's removals of what the inbox has counted. */
static belfry_status read_removals(belfry_reader *reader, const struct inbox *inbox,
                                   const struct source *source)
{
    const number_vector *feed = &source->feed;
    for (uint32_t i = source_feed_after(source, inbox->position.change); i < feed->count; i++) {
        struct change change;
        struct record record;
        bool concerns = false;
        if (feed_kind(feed->items[i]) != FEED_REMOVAL) {
            continue;
        }
        TRY(reader_spend(reader, STEPS_PER_RECORD));
        TRY(reader_change(reader, feed_number(feed->items[i]), &change, &record));
        TRY(reader_concerns(reader, &inbox->scope, &change, &record, &concerns));
        if (concerns && change.header.id <= inbox->position.latest) {
            VECTOR_PUSH(&reader->changes, change);
        }
    }
    return BELFRY_OK;
}

/* Reads and prices all that catching up needs, so that giving up here loses nothing. */
static belfry_status read_backlog(belfry_reader *reader, const struct inbox *inbox)
{
    TRY(read_own_changes(reader, inbox->scope.person, inbox->position.change));
    for (uint32_t i = 0; i < reader->changes.count; i++) {
        const struct change *change = &reader->changes.items[i];
        ASSERT(change->kind == CHANGE_MARK);
        TRY(reader_spend(reader, flags_mark_cost(reader, &inbox->scope, &inbox->flags,
                                                 &change->mark, inbox->counted)));
    }
    for (uint32_t i = 0; inbox->counted && i < scope_source_count(&inbox->scope); i++) {
        TRY(read_removals(reader, inbox, scope_source(&inbox->scope, i)));
    }
    return BELFRY_OK;
}

/*
 * The lanes are already as they are now. So arrivals and removals go first, under the old flags,
 * which makes the tallies describe those lanes; then the marks are applied to them in order.
 */
static belfry_status apply_backlog(belfry_reader *reader, struct inbox *inbox)
{
    struct derived *derived = inbox->counted ? &inbox->derived : NULL;
    if (derived != NULL) {
        scope_strands(&inbox->scope, NULL, inbox->position.change, &reader->strands);
        count_from(reader, inbox, inbox->position.latest + 1, views_allowance(&derived->views));
    }
    for (uint32_t i = 0; derived != NULL && i < reader->changes.count; i++) {
        const struct header *header = &reader->changes.items[i].header;
        if (reader->changes.items[i].kind == CHANGE_REMOVE) {
            unsigned flags = runs_at(&inbox->flags.shown, header->id);
            tallies_move(&derived->tallies, header->tags, flags, FLAG_DELETED, 1);
            views_move(&derived->views, header->tags, flags, FLAG_DELETED,
                       (struct pair){header->time_ms, header->id});
        }
    }
    for (uint32_t i = 0; i < reader->changes.count; i++) {
        const struct change *change = &reader->changes.items[i];
        if (change->kind == CHANGE_MARK) {
            TRY(flags_mark(reader, &inbox->scope, &inbox->flags, &change->mark, derived));
        }
    }
    return BELFRY_OK;
}

/* Frees the inbox instead if it is too far behind, or on a failure half way. */
static belfry_status catch_up(belfry_reader *reader, struct inbox *inbox)
{
    struct position position = index_position(reader->index, inbox->scope.person);
    struct backlog backlog =
        position.change != inbox->position.change ? measure_backlog(inbox) : (struct backlog){0};
    if (backlog.any) {
        if (backlog.to_read > views_allowance(&inbox->derived.views)) {
            inbox_free(inbox);
            return BELFRY_OK;
        }
        TRY(read_backlog(reader, inbox));
        belfry_status status = apply_backlog(reader, inbox);
        if (status != BELFRY_OK) {
            inbox_free(inbox);
            return status;
        }
    }
    inbox->position = position;
    return BELFRY_OK;
}

belfry_status inbox_refresh(belfry_reader *reader, struct inbox *inbox, struct slice tenant_name,
                            struct slice user)
{
    const struct tenant *tenant = index_tenant(reader->index, tenant_name);
    if (inbox->loaded && inbox->tenant == (tenant != NULL ? tenant->number : 0) &&
        inbox->position.change >= reader->index->floor &&
        inbox->overdue_generation == reader_get_overdue_generation(reader)) {
        scope_refresh(&inbox->scope, reader->index, tenant);
        TRY(catch_up(reader, inbox));
    } else {
        inbox_free(inbox);
    }
    if (!inbox->loaded) {
        belfry_status status = load(reader, inbox, tenant, user);
        if (status != BELFRY_OK) {
            inbox_free(inbox);
            return status;
        }
        inbox->loaded = true;
    }
    return inbox->flags.shown.size > 2 * inbox->flags.pruned_size + UNPRUNED_RUNS
               ? flags_prune(reader, &inbox->scope, &inbox->flags)
               : BELFRY_OK;
}

belfry_status inbox_fold(belfry_reader *reader, struct inbox *inbox, belfry_buffer *head)
{
    belfry_buffer runs = {0};
    TRY(flags_prune(reader, &inbox->scope, &inbox->flags));
    runs_encode(&runs, &inbox->flags.shown);
    size_t shown_bytes = runs.size;
    runs_encode(&runs, &inbox->flags.parked);
    folded_encode(head, &(struct folded){inbox->position.change,
                                         {runs.data, shown_bytes},
                                         buffer_since(&runs, shown_bytes)});
    belfry_buffer_free(&runs);
    return BELFRY_OK;
}

size_t inbox_bytes(const struct inbox *inbox)
{
    return viewer_bytes(&inbox->scope.viewer) + VECTOR_BYTES(&inbox->scope.rules) +
           buckets_bytes(&inbox->flags.shown) + buckets_bytes(&inbox->flags.parked) +
           tallies_bytes(&inbox->derived.tallies);
}

void inbox_free(struct inbox *inbox)
{
    scope_free(&inbox->scope);
    flags_free(&inbox->flags);
    tallies_free(&inbox->derived.tallies);
    views_free(&inbox->derived.views);
    *inbox = (struct inbox){0};
}
