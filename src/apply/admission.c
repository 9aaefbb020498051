#include "apply/admission.h"

#include "query/census.h"

#include <inttypes.h>

constexpr uint64_t DELIVERY_BYTES = INDEX_LANE_ENTRY_BYTES + INDEX_FEED_ENTRY_BYTES;
constexpr uint64_t EXCLUSION_BYTES = INDEX_OVERHEAD_BYTES + INDEX_ENTRY_BYTES;

struct frozen_collector {
    struct writer *writer;
    struct admission *admission;
};

struct admission admission_begin(struct writer *writer)
{
    writer->frozen_users.count = writer->frozen_offset = 0;
    return (struct admission){};
}

static uint64_t count_names(struct slice names)
{
    uint64_t count = 0;
    for (struct slice name; names_next(&names, &name);) {
        count++;
    }
    return count;
}

/* Format 1 had no limit, and a batch that it accepted must give the same result when replayed. */
static belfry_status add_recipients(struct writer *writer, struct admission *admission,
                                    uint64_t count)
{
    admission->recipient_count += count;
    if (admission->recipient_count > LIMIT_REQUEST_RECIPIENTS && writer->rules.format > 1) {
        return FAIL(writer->txn.error, BELFRY_INVALID,
                    "to exceeds the limit of %d recipients in one request (listed, excepted and "
                    "frozen users together): split the request, or use a rule without freeze",
                    LIMIT_REQUEST_RECIPIENTS);
    }
    return BELFRY_OK;
}

static belfry_status collect_frozen_user(void *context, struct slice, const struct account *account)
{
    const struct frozen_collector *collector = context;
    VECTOR_PUSH(&collector->writer->frozen_users, account->user);
    return add_recipients(collector->writer, collector->admission, 1);
}

static belfry_status add_frozen_broadcast(struct writer *writer, struct admission *admission,
                                          const struct draft *draft)
{
    struct slice tags = draft->sections[DRAFT_TAGS];
    admission->frozen_tag_sets +=
        admission->frozen_tag_sets == 0 || !slice_equal(tags, admission->last_frozen_tags);
    admission->last_frozen_tags = tags;
    TRY(census_take(&writer->txn, writer->tenant, draft, collect_frozen_user,
                    &(struct frozen_collector){.writer = writer, .admission = admission}));
    VECTOR_PUSH(&writer->frozen_users, 0);
    return BELFRY_OK;
}

/* Returns the charge for a draft, apart from the recipients of a frozen broadcast. */
static uint64_t estimate_draft_bytes(const struct draft *draft, uint64_t *named_count)
{
    uint64_t listed_count = count_names(draft->sections[DRAFT_USERS]);
    uint64_t excepted_count = count_names(draft->sections[DRAFT_EXCEPT]);
    uint64_t exclusion_count =
        excepted_count + ((draft->form & FORM_FREEZE) != 0 ? listed_count : 0);
    size_t rule_bytes = draft->sections[DRAFT_RULE].size;
    /* An encoded label has at least two bytes. */
    size_t max_label_count = MIN(1 + rule_bytes / 2, LIMIT_RULE_NODES);
    *named_count = listed_count + excepted_count;
    return INDEX_ENTRY_BYTES + rule_estimate_bytes(rule_bytes, max_label_count) +
           sizeof(struct tagset) + INDEX_OVERHEAD_BYTES + draft->sections[DRAFT_TAGS].size +
           (1 + listed_count) * (INDEX_LANE_BYTES + DELIVERY_BYTES) +
           *named_count * INDEX_USER_BYTES + exclusion_count * EXCLUSION_BYTES;
}

belfry_status admission_add_draft(struct writer *writer, struct admission *admission,
                                  const struct draft *draft)
{
    uint64_t named_count = 0;
    admission->charge_bytes += estimate_draft_bytes(draft, &named_count);
    TRY(add_recipients(writer, admission, named_count));
    return draft_is_frozen_broadcast(draft) ? add_frozen_broadcast(writer, admission, draft)
                                            : BELFRY_OK;
}

static uint64_t get_free_bytes(const struct writer *writer)
{
    uint64_t max_bytes = writer->rules.max_charged_bytes;
    return max_bytes - MIN(max_bytes, writer->ledger.charged_bytes);
}

static belfry_status charge_bytes(struct writer *writer, uint64_t bytes)
{
    if (writer->rules.format == 1) {
        return BELFRY_OK;
    }
    if (bytes > get_free_bytes(writer)) {
        return FAIL(writer->txn.error, BELFRY_MEMORY_FULL,
                    "the write may need %" PRIu64 " KiB of index memory, but %" PRIu64
                    " KiB is free: send fewer recipients in one request, remove notifications, or "
                    "give the server more memory (see --index-memory)",
                    (bytes + KIB - 1) / KIB, get_free_bytes(writer) / KIB);
    }
    writer->ledger.charged_bytes += bytes;
    return BELFRY_OK;
}

static uint64_t count_distinct(const number_vector *numbers)
{
    number_vector sorted = {.items = g_memdup2(numbers->items, numbers->count * sizeof(uint64_t)),
                            .count = numbers->count};
    numbers_sort(&sorted);
    g_free(sorted.items);
    return sorted.count;
}

/* Returns the charge for `delivery_count` frozen recipients, of which `user_count` are distinct. */
static uint64_t estimate_frozen_bytes(const struct admission *admission, uint64_t delivery_count,
                                      uint64_t user_count)
{
    return delivery_count * DELIVERY_BYTES + user_count * INDEX_USER_BYTES +
           MIN(delivery_count, user_count * admission->frozen_tag_sets) * INDEX_LANE_BYTES;
}

/* Counting distinct users requires a sort, so it is done only if the coarse estimate fails. */
belfry_status admission_charge_publish(struct writer *writer, const struct admission *admission)
{
    uint64_t count = writer->frozen_users.count;
    uint64_t bytes = admission->charge_bytes + estimate_frozen_bytes(admission, count, count);
    if (bytes > get_free_bytes(writer)) {
        bytes = admission->charge_bytes +
                estimate_frozen_bytes(admission, count, count_distinct(&writer->frozen_users));
    }
    return charge_bytes(writer, bytes);
}

uint64_t admission_estimate_publish(const belfry_command *command, uint64_t max_user_count)
{
    struct draft draft;
    uint64_t named_count = 0;
    draft_take(&(struct decoder){.rest = command_open(command).entries}, &draft);
    uint64_t frozen_count = draft_is_frozen_broadcast(&draft) ? max_user_count + 1 : 0;
    return estimate_draft_bytes(&draft, &named_count) +
           estimate_frozen_bytes(&(struct admission){.frozen_tag_sets = 1}, frozen_count,
                                 frozen_count);
}

belfry_status admission_charge_edit(struct writer *writer, const struct header *header,
                                    const struct record *record)
{
    TRY(audience_load(&writer->txn, record, header, &writer->audience));
    return charge_bytes(writer,
                        (1 + (uint64_t)writer->audience.recipients.count) * INDEX_FEED_ENTRY_BYTES);
}
