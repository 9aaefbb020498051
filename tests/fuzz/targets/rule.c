/* A rule reads back as sent, and means what a plain reading of its JSON does. */
#include "inbox/rule.h"
#include "fuzz/fuzz.h"
#include "wire/command.h"

static bool plainly_holds(const struct json *rule, const name_vector *labels)
{
    if (rule->type == JSON_STRING) {
        return names_have(labels, json_text(rule));
    }
    if (json_member(rule, "not") != NULL) {
        return !plainly_holds(json_member(rule, "not"), labels);
    }
    const struct json *all = json_member(rule, "all");
    const struct json *operands = all != NULL ? all : json_member(rule, "any");
    uint32_t holding = 0;
    JSON_EACH_ITEM (operand, operands) {
        holding += plainly_holds(operand, labels);
    }
    return all != NULL ? holding == operands->size : holding > 0;
}

static size_t label_cost(void *context G_GNUC_UNUSED, struct slice label)
{
    return (unsigned char)label.data[0];
}

/* Tries every set of the labels a to d. */
static void expect_meaning(struct slice rule, const struct json *sent)
{
    name_vector needed = {0};
    name_vector labels = {0};
    bool needs = rule_needs(rule, label_cost, NULL, &needed);
    for (unsigned set = 0; set < 16; set++) {
        bool has_needed = false;
        labels.count = 0;
        for (unsigned bit = 0; bit < 4; bit++) {
            if ((set >> bit & 1) != 0) {
                VECTOR_PUSH(&labels, (struct slice){&"abcd"[bit], 1});
            }
        }
        for (uint32_t i = 0; i < needed.count; i++) {
            has_needed |= names_have(&labels, needed.items[i]);
        }
        bool holds = rule_holds(rule, &labels);
        ASSERT(holds == plainly_holds(sent, &labels));
        ASSERT(!holds || !needs || has_needed);
    }
    VECTOR_FREE(&needed);
    VECTOR_FREE(&labels);
}

/* Appends the bytes of the rule that `text` spells, unless it is refused. */
static bool compile(struct slice text, belfry_buffer *rule)
{
    belfry_buffer body = {0};
    belfry_command *command = NULL;
    belfry_error error;
    buffer_printf(&body, "{\"title\":\"t\",\"to\":{\"match\":%.*s}}", SLICE_ARGS(text));
    belfry_request request = {BELFRY_PUBLISH, .body = body.data, .body_size = body.size};
    belfry_status status = belfry_command_parse(&request, &command, &error);
    belfry_buffer_free(&body);
    if (status != BELFRY_OK) {
        expect_refusal(&error);
        return false;
    }
    struct draft draft;
    draft_take(&(struct decoder){command_open(command).entries}, &draft);
    buffer_append(rule, draft.sections[DRAFT_RULE]);
    belfry_command_free(command);
    return true;
}

static void run(struct slice input)
{
    struct json_document document = {0};
    belfry_buffer rule = {0};
    belfry_buffer written = {0};
    belfry_buffer again = {0};
    belfry_error error;
    const struct json *sent = json_parse(&document, input, &error);
    if (sent != NULL && compile(input, &rule)) {
        ASSERT(rule.size > 0 && rule_is_valid(buffer_slice(&rule)));
        expect_meaning(buffer_slice(&rule), sent);
        rule_append_json(&written, buffer_slice(&rule));
        ASSERT(compile(buffer_slice(&written), &again));
        ASSERT(slice_equal(buffer_slice(&rule), buffer_slice(&again)));
    } else if (input.size > 0 && rule_is_valid(input)) {
        rule_append_json(&written, input);
        rule_holds(input, &(name_vector){0});
    }
    json_document_free(&document);
    belfry_buffer_free(&rule);
    belfry_buffer_free(&written);
    belfry_buffer_free(&again);
}

static const char *const seeds[] = {"{'all':['a',{'any':['b',{'all':[{'not':'b'},'c']}]}]}",
                                    "{'any':[{'not':{'not':'d'}},'a','\\u0062']}", "'a'",
                                    "`00`01`00`00`00`0a`01a`00`03`00`00`00`02`01b", NULL};

const struct target rule_target = {"rule", run, seeds, 5000};
