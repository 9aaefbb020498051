/*
 * A notification's text, stored ready to send so that reads parse nothing. The record's head is
 * a JSON object that lacks its closing brace; the tail has each piece's size, then the key.
 *
 *     {"id":7  ,"time":"..."  ,"title":"..."  ,"body":"..."  ,"url":"..."  ,"data":{}  ,"tags":[]
 *     PIECE_ID PIECE_TIME     PIECE_TITLE     PIECE_BODY     PIECE_URL     PIECE_DATA  PIECE_REST
 */
#ifndef STORE_PAYLOAD_H
#define STORE_PAYLOAD_H

#include "store/records.h"

enum piece {
    PIECE_ID,
    PIECE_TIME,
    PIECE_TITLE,
    PIECE_BODY,
    PIECE_URL,
    PIECE_DATA,
    PIECE_REST, /* tags and expires_at */
    PIECE_COUNT
};

struct payload {
    struct slice pieces[PIECE_COUNT]; /* an absent field's is empty */
    struct slice key;                 /* or empty */
};

void payload_encode(belfry_buffer *head, belfry_buffer *tail, const struct payload *payload);
belfry_status payload_decode(struct txn *txn, const struct record *record, struct payload *payload);

/* For a notification whose header exists in this transaction. */
belfry_status payload_load(struct txn *txn, uint64_t id, struct payload *payload);

#endif
