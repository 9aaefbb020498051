/*
 * A mark between its row and its request. It has the API's shape, with "user", and differs in two
 * ways: a string where an id goes is a key, and "old":true says that its range or `through` is one
 * of old ids, whatever order those were imported in.
 */
#ifndef IMPORT_MARKS_H
#define IMPORT_MARKS_H

#include "import/kind.h"

belfry_status marks_validate(struct encoder *encoder, struct slice item, belfry_error *error);
belfry_status marks_send(struct delivery *delivery, const struct batch *batch, belfry_error *error);

#endif
