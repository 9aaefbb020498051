#include "inbox/rule.h"
#include "store/header.h"
#include "wire/parse.h"

#define RULE_EXPECTED "a label, or an object with exactly one of all, any and not"

/* `depth` counts the operators around the rule. */
static belfry_status parse_rule(struct parse *parse, const struct json *rule, int depth, int *nodes)
{
    static const char *const operators[] = {"all", "any", "not", NULL};
    const struct json *operands[3];
    if (++*nodes > LIMIT_RULE_NODES) {
        return REFUSE(parse, " has more nodes than the limit of %d", LIMIT_RULE_NODES);
    }
    if (rule->type == JSON_STRING) {
        TRY(field_name(parse, rule, ": a label"));
        names_append(parse->out, json_text(rule));
        return BELFRY_OK;
    }
    if (rule->type != JSON_OBJECT || rule->size != 1) {
        return REFUSE(parse, ": a rule must be " RULE_EXPECTED);
    }
    if (depth == LIMIT_RULE_DEPTH) {
        return REFUSE(parse, " is nested past the depth limit of %d", LIMIT_RULE_DEPTH);
    }
    if (fields_take(parse, rule, operators, operands) != BELFRY_OK) {
        return error_prefix(parse->error, ": ");
    }
    enum rule_operator kind = operands[0] ? RULE_ALL : operands[1] ? RULE_ANY : RULE_NOT;
    const struct json *operand = rule + 2;
    size_t start = rule_begin(parse->out, kind);
    if (kind == RULE_NOT) {
        TRY(parse_rule(parse, operand, depth + 1, nodes));
    } else if (operand->type != JSON_ARRAY || operand->size == 0) {
        return REFUSE(parse, ": %s must be an array of rules, and not empty",
                      operators[kind - RULE_ALL]);
    } else {
        JSON_EACH_ITEM (item, operand) {
            TRY(parse_rule(parse, item, depth + 1, nodes));
        }
    }
    section_end(parse->out, start);
    return BELFRY_OK;
}

static belfry_status parse_match(struct parse *parse, const struct json *match)
{
    int nodes = 0;
    size_t start = section_begin(parse->out);
    if (field_given(match) && parse_rule(parse, match, 0, &nodes) != BELFRY_OK) {
        return error_prefix(parse->error, "to.match");
    }
    section_end(parse->out, start);
    return BELFRY_OK;
}

static belfry_status parse_list(struct parse *parse, const struct json *list, const char *field,
                                size_t limit)
{
    size_t start = section_begin(parse->out);
    TRY(field_name_list(parse, list, field, limit, parse->out));
    section_end(parse->out, start);
    return BELFRY_OK;
}

belfry_status parse_audience(struct parse *parse, const struct json *to, struct draft *draft)
{
    enum { EVERYONE, USERS, MATCH, EXCEPT, FREEZE, COUNT };
    static const char *const names[] = {"everyone", "users", "match", "except", "freeze", NULL};
    const struct json *fields[COUNT];
    bool everyone = false;
    bool freeze = false;
    TRY(field_expect(parse, to, "to", JSON_OBJECT));
    if (fields_take(parse, to, names, fields) != BELFRY_OK) {
        return error_prefix(parse->error, "to.");
    }
    TRY(field_boolean(parse, fields[EVERYONE], "to.everyone", &everyone));
    TRY(field_boolean(parse, fields[FREEZE], "to.freeze", &freeze));
    if (everyone == (field_given(fields[USERS]) || field_given(fields[MATCH]))) {
        return REFUSE(parse, "to must have either \"everyone\": true, or users, match or both");
    }
    draft->has_rule = everyone || field_given(fields[MATCH]);
    draft->form = (field_given(fields[USERS]) ? FORM_USERS : 0) |
                  (field_given(fields[EXCEPT]) ? FORM_EXCEPT : 0) | (freeze ? FORM_FREEZE : 0);
    TRY(parse_match(parse, fields[MATCH]));
    TRY(parse_list(parse, fields[USERS], "to.users", LIMIT_AUDIENCE_USERS));
    return parse_list(parse, fields[EXCEPT], "to.except", LIMIT_AUDIENCE_EXCEPT);
}
