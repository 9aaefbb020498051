#include "cluster/place.h"

belfry_status place_load(struct txn *txn, struct place_in_log *place)
{
    struct key key;
    struct record record;
    *place = (struct place_in_log){0};
    TRY(txn_find(txn, TABLE_META, key_number(&key, PLACE_KEY), &record));
    if (!record.found) {
        return BELFRY_OK;
    }
    struct decoder in = {record.head};
    place->cluster_id = take_varint(&in);
    place->position = take_varint(&in);
    place->stamp = take_varint(&in);
    return record_decoded(txn, &record, &in);
}

belfry_status place_store(struct txn *txn, struct place_in_log place)
{
    struct key key;
    belfry_buffer head = {0};
    put_varint(&head, place.cluster_id);
    put_varint(&head, place.position);
    put_varint(&head, place.stamp);
    belfry_status status =
        txn_put(txn, TABLE_META, key_number(&key, PLACE_KEY), buffer_slice(&head), SLICE(""));
    belfry_buffer_free(&head);
    return status;
}
