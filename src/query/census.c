#include "query/census.h"

#include "inbox/rule.h"
#include "store/header.h"

struct census {
    struct txn *txn;
    const struct draft *draft;
    belfry_status (*visit)(void *context, struct slice name, const struct account *account);
    void *context;
    name_vector labels;
};

static belfry_status consider(struct census *census, struct slice name,
                              const struct account *account)
{
    struct slice rule = census->draft->sections[DRAFT_RULE];
    bool selected = !census->draft->has_rule || account->profile.registered;
    if (selected && rule.size > 0) {
        census->labels.count = 0;
        names_split(account->profile.labels, &census->labels);
        selected = rule_holds(rule, &census->labels);
    }
    return selected ? census->visit(census->context, name, account) : BELFRY_OK;
}

static belfry_status consider_listed(struct census *census, uint64_t tenant)
{
    struct slice names = census->draft->sections[DRAFT_USERS];
    for (struct slice name; names_next(&names, &name);) {
        struct account account;
        TRY(account_load(census->txn, tenant, name, &account));
        TRY(consider(census, name, &account));
    }
    return BELFRY_OK;
}

static belfry_status consider_all(struct census *census, uint64_t tenant)
{
    struct key key;
    struct record record;
    TRY(txn_seek(census->txn, TABLE_USERS, key_number(&key, tenant), &record));
    while (record_under(&record, tenant)) {
        struct account account;
        TRY(account_decode(census->txn, &record, &account));
        TRY(consider(census, record_name(&record), &account));
        TRY(txn_next(census->txn, &record));
    }
    return BELFRY_OK;
}

belfry_status census_take(struct txn *txn, uint64_t tenant, const struct draft *draft,
                          belfry_status (*visit)(void *context, struct slice name,
                                                 const struct account *account),
                          void *context)
{
    struct census census = {txn, draft, visit, context};
    belfry_status status = (draft->form & FORM_USERS) != 0 ? consider_listed(&census, tenant)
                                                           : consider_all(&census, tenant);
    VECTOR_FREE(&census.labels);
    return status;
}
