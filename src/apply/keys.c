/* A key is known while its notification exists, and in any case for a day from publishing. */
#include "apply/actions.h"

static int64_t forget_at_ms(const struct known_key *known)
{
    return known->published_ms + KEY_MEMORY_MS;
}

belfry_status key_look_up(struct writer *writer, struct slice name, struct known_key *known,
                          bool *exists)
{
    struct header header = {0};
    struct record record;
    TRY(known_key_load(&writer->txn, writer->tenant, name, known));
    if (known->id != 0) {
        TRY(header_load(&writer->txn, writer->tenant, known->id, &header, &record));
    }
    *exists = header.id != 0;
    if (!*exists && writer->now_ms >= forget_at_ms(known)) {
        known->id = 0;
    }
    return BELFRY_OK;
}

belfry_status key_forget(struct writer *writer, uint64_t tenant, struct slice name)
{
    struct key key;
    struct key timer;
    struct known_key known;
    struct slice stored = key_named(&key, tenant, name);
    TRY(known_key_load(&writer->txn, tenant, name, &known));
    if (known.id == 0) {
        return BELFRY_OK;
    }
    TRY(txn_delete(&writer->txn, TABLE_TIMERS, timer_key(&timer, forget_at_ms(&known), known.id)));
    return txn_delete(&writer->txn, TABLE_KEYS, stored);
}

belfry_status key_release(struct writer *writer, uint64_t tenant, struct slice name, uint64_t id)
{
    struct key key;
    struct key timer;
    struct known_key known;
    TRY(known_key_load(&writer->txn, tenant, name, &known));
    if (known.id != id) {
        return BELFRY_OK;
    }
    if (writer->now_ms >= forget_at_ms(&known)) {
        return txn_delete(&writer->txn, TABLE_KEYS, key_named(&key, tenant, name));
    }
    return txn_put(&writer->txn, TABLE_TIMERS, timer_key(&timer, forget_at_ms(&known), id),
                   key_named(&key, tenant, name), SLICE(""));
}
