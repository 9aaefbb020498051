/*
 * The opaque strings that clients hold: sync cursors, and a page's `next`. Each is two numbers
 * and a checksum in URL-safe base64. The checksum has no key, so another store's cursor is told
 * from a string that never was one.
 */
#ifndef QUERY_BOOKMARK_H
#define QUERY_BOOKMARK_H

#include "belfry.h"
#include "inbox/buckets.h"

enum bookmark_kind {
    BOOKMARK_CURSOR, /* the stamp, and a change number */
    BOOKMARK_PAGE    /* the time and id of an item */
};

void bookmark_format(enum bookmark_kind kind, struct pair pair, char text[BELFRY_CURSOR_SIZE]);
bool bookmark_parse(enum bookmark_kind kind, const char *text, struct pair *pair);

#endif
