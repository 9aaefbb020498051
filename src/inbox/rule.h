/*
 * Rules over labels. A rule is its bytes, so equal bytes are one rule:
 *
 *     everyone     nothing at all
 *     a label      length (1 to 255), the label
 *     an operator  0, the operator, a section (see codec.h) that holds its operands
 */
#ifndef INBOX_RULE_H
#define INBOX_RULE_H

#include "inbox/names.h"

enum rule_operator { RULE_LABEL, RULE_ALL, RULE_ANY, RULE_NOT };

/* Append the operands, then end the section that this returns. A label is names_append(). */
size_t rule_begin(belfry_buffer *rule, enum rule_operator kind);

/* Whether untrusted bytes are a rule within the depth limit. The functions below need one. */
bool rule_is_valid(struct slice rule);

/* Not for `everyone`. */
bool rule_holds(struct slice rule, const name_vector *labels);

/* Not for `everyone`. */
void rule_append_json(belfry_buffer *buffer, struct slice rule);

/*
 * Adds to `labels` some labels of which every user who satisfies the rule has at least one,
 * choosing those of least total `cost`. False, with none added, if the rule needs no label.
 */
bool rule_needs(struct slice rule, size_t (*cost)(void *context, struct slice label), void *context,
                name_vector *labels);

#endif
