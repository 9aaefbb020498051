#include "http/quota.h"

#include <glib.h>
#include <pthread.h>
#include <string.h>

/* Exists while a holding points to it. */
struct account {
    char *name;
    size_t holdings;
    struct amounts used;
};

struct quota {
    struct amounts server_limits;
    struct amounts user_limits;

    pthread_mutex_t mutex; /* guards the rest, and the accounts */
    struct amounts used;
    GHashTable *accounts;
};

struct quota *quota_new(struct amounts server_limits, struct amounts user_limits)
{
    struct quota *quota = g_new(struct quota, 1);
    *quota = (struct quota){server_limits, user_limits};
    pthread_mutex_init(&quota->mutex, NULL);
    quota->accounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return quota;
}

void quota_free(struct quota *quota)
{
    g_hash_table_destroy(quota->accounts);
    pthread_mutex_destroy(&quota->mutex);
    g_free(quota);
}

static struct account *open_account(struct quota *quota, const belfry_user *user)
{
    /* Names hold no line break. The default tenant, NULL, ends the list early. */
    g_autofree char *name = g_strconcat(user->id, "\n", user->tenant, NULL);
    struct account *account = g_hash_table_lookup(quota->accounts, name);
    if (account == NULL) {
        account = g_new0(struct account, 1);
        account->name = g_steal_pointer(&name);
        g_hash_table_insert(quota->accounts, account->name, account);
    }
    account->holdings++;
    return account;
}

static bool fits(uint64_t used, uint64_t before, uint64_t after, uint64_t limit)
{
    uint64_t others = used - before;
    return after <= before || others == 0 || others + after <= limit;
}

static void set_amount(struct quota *quota, struct holding *holding, enum resource resource,
                       uint64_t amount)
{
    uint64_t change = amount - holding->held.of[resource]; /* wraps round for less */
    holding->held.of[resource] = amount;
    quota->used.of[resource] += change;
    if (holding->account != NULL) {
        holding->account->used.of[resource] += change;
    }
}

enum quota_verdict quota_hold(struct quota *quota, struct holding *holding, const belfry_user *user,
                              enum resource resource, uint64_t amount)
{
    uint64_t before = holding->held.of[resource];
    enum quota_verdict verdict = QUOTA_GRANTED;
    if (amount == before) {
        return verdict;
    }
    pthread_mutex_lock(&quota->mutex);
    if (user != NULL && holding->account == NULL) {
        holding->account = open_account(quota, user);
    }
    if (holding->account != NULL && !fits(holding->account->used.of[resource], before, amount,
                                          quota->user_limits.of[resource])) {
        verdict = QUOTA_USER_FULL;
    } else if (!fits(quota->used.of[resource], before, amount, quota->server_limits.of[resource])) {
        verdict = QUOTA_SERVER_FULL;
    } else {
        set_amount(quota, holding, resource, amount);
    }
    pthread_mutex_unlock(&quota->mutex);
    return verdict;
}

void quota_release(struct quota *quota, struct holding *holding)
{
    static const struct amounts nothing;
    if (holding->account == NULL && memcmp(&holding->held, &nothing, sizeof nothing) == 0) {
        return;
    }
    pthread_mutex_lock(&quota->mutex);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        set_amount(quota, holding, resource, 0);
    }
    if (holding->account != NULL && --holding->account->holdings == 0) {
        g_hash_table_remove(quota->accounts, holding->account->name);
    }
    holding->account = NULL;
    pthread_mutex_unlock(&quota->mutex);
}

struct amounts quota_used(struct quota *quota)
{
    pthread_mutex_lock(&quota->mutex);
    struct amounts used = quota->used;
    pthread_mutex_unlock(&quota->mutex);
    return used;
}
