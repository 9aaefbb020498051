/* The parsers of each kind of body. Each appends a command's entries to `parse->out`. */
#ifndef WIRE_PARSE_H
#define WIRE_PARSE_H

#include "wire/command.h"
#include "wire/fields.h"

/* Appends the sections DRAFT_RULE to DRAFT_EXCEPT, and sets `form` and `has_rule`. */
belfry_status parse_audience(struct parse *parse, const struct json *to, struct draft *draft);

/* `key`, if not empty, is the key that the request's path gave. */
belfry_status parse_notification(struct parse *parse, const struct json *object, struct slice key);
belfry_status parse_notifications(struct parse *parse, const struct json *root);
belfry_status parse_edit(struct parse *parse, const struct json *root);

belfry_status parse_user(struct parse *parse, const struct json *root, struct slice user);
belfry_status parse_user_patch(struct parse *parse, const struct json *root, struct slice user);
belfry_status parse_users(struct parse *parse, const struct json *root);
belfry_status parse_mutes(struct parse *parse, const struct json *root, struct slice user);

belfry_status parse_mark(struct parse *parse, const struct json *root, struct slice user);
belfry_status parse_marks(struct parse *parse, const struct json *root);

#endif
