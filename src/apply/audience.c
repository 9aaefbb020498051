/* From a draft's `to` to a rule number and user numbers. */
#include "apply/actions.h"
#include "apply/admission.h"
#include "query/census.h"

static belfry_status rule_intern(struct writer *writer, struct slice rule, uint64_t *number)
{
    struct key key;
    struct record record;
    struct slice name = rule_key(&key, writer->tenant, rule);
    TRY(txn_find(&writer->txn, TABLE_RULES, name, &record));
    if (record.found) {
        struct slice stored;
        TRY(rule_decode(&writer->txn, &record, number, &stored));
        return slice_equal(stored, rule)
                   ? BELFRY_OK
                   : DAMAGED(&writer->txn, TABLE_RULES, name, "holds another rule");
    }
    *number = ++writer->ledger.last_rule;
    writer_note(writer, (struct change){CHANGE_NEW_RULE, .tenant = writer->tenant,
                                        .subject = *number, .text = rule});
    writer->head.size = 0;
    put_varint(&writer->head, *number);
    buffer_append(&writer->head, rule);
    return txn_put(&writer->txn, TABLE_RULES, name, buffer_slice(&writer->head), SLICE(""));
}

static belfry_status intern_all(struct writer *writer, struct slice names, number_vector *users)
{
    users->count = 0;
    for (struct slice name; names_next(&names, &name);) {
        uint64_t user = 0;
        TRY(user_intern(writer, name, &user));
        VECTOR_PUSH(users, user);
    }
    return BELFRY_OK;
}

static belfry_status freeze_in(void *frozen, struct slice name, const struct account *account)
{
    (void)name;
    VECTOR_PUSH((number_vector *)frozen, account->user);
    return BELFRY_OK;
}

belfry_status audience_intern(struct writer *writer, const struct draft *draft,
                              struct header *header)
{
    struct audience *audience = &writer->audience;
    if (draft->has_rule) {
        TRY(rule_intern(writer, draft->sections[DRAFT_RULE], &header->rule));
    }
    TRY(intern_all(writer, draft->sections[DRAFT_USERS], &audience->users));
    TRY(intern_all(writer, draft->sections[DRAFT_EXCEPT], &audience->except));
    audience->frozen.count = 0;
    if (draft_is_frozen_broadcast(draft)) {
        const uint64_t *users = writer->frozen_users.items;
        for (; users[writer->frozen_offset] != 0; writer->frozen_offset++) {
            VECTOR_PUSH(&audience->frozen, users[writer->frozen_offset]);
        }
        writer->frozen_offset++;
        return BELFRY_OK;
    }
    return (draft->form & FORM_FREEZE) != 0
               ? census_take(&writer->txn, writer->tenant, draft, freeze_in, &audience->frozen)
               : BELFRY_OK;
}
