#include "inbox/rule.h"

#include "base/codec.h"
#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"

#define NO_LABEL_NEEDED SIZE_MAX

struct node {
    enum rule_operator kind;
    struct slice content; /* the label, or the operands */
};

size_t rule_begin(belfry_buffer *rule, enum rule_operator kind)
{
    put_varint(rule, 0);
    put_varint(rule, kind);
    return section_begin(rule);
}

static struct node take_node(struct decoder *in)
{
    struct node node = {RULE_LABEL};
    if (!names_next(&in->rest, &node.content)) {
        uint64_t marker = take_varint(in);
        uint64_t kind = take_varint(in);
        node = (struct node){(enum rule_operator)kind, take_section(in)};
        in->failed |= marker != 0 || kind < RULE_ALL || kind > RULE_NOT;
    }
    return node;
}

static bool take_valid(struct decoder *in, int depth)
{
    struct node node = take_node(in);
    if (in->failed || node.kind == RULE_LABEL) {
        return !in->failed;
    }
    struct decoder operands = {node.content};
    do {
        if (depth == LIMIT_RULE_DEPTH || !take_valid(&operands, depth + 1)) {
            return false;
        }
    } while (node.kind != RULE_NOT && operands.rest.size > 0);
    return decoder_done(&operands);
}

bool rule_is_valid(struct slice rule)
{
    struct decoder in = {rule};
    return rule.size == 0 || (take_valid(&in, 0) && decoder_done(&in));
}

static bool node_holds(struct node node, const name_vector *labels)
{
    if (node.kind == RULE_LABEL) {
        return names_have(labels, node.content);
    }
    /* One operand with this value settles the operator. */
    bool decisive = node.kind != RULE_ALL;
    for (struct decoder operands = {node.content}; operands.rest.size > 0;) {
        if (node_holds(take_node(&operands), labels) == decisive) {
            return node.kind == RULE_ANY;
        }
    }
    return node.kind != RULE_ANY;
}

bool rule_holds(struct slice rule, const name_vector *labels)
{
    return node_holds(take_node(&(struct decoder){rule}), labels);
}

static void append_node(belfry_buffer *buffer, struct node node)
{
    static const char *const openings[] = {NULL, "{\"all\":[", "{\"any\":[", "{\"not\":"};
    if (node.kind == RULE_LABEL) {
        json_append_string(buffer, node.content);
        return;
    }
    ASSERT(node.kind < G_N_ELEMENTS(openings));
    buffer_append_text(buffer, openings[node.kind]);
    for (struct decoder operands = {node.content}; operands.rest.size > 0;) {
        append_node(buffer, take_node(&operands));
        buffer_append_text(buffer, operands.rest.size > 0 ? "," : "");
    }
    buffer_append_text(buffer, node.kind == RULE_NOT ? "}" : "]}");
}

void rule_append_json(belfry_buffer *buffer, struct slice rule)
{
    append_node(buffer, take_node(&(struct decoder){rule}));
}

struct search {
    size_t (*cost)(void *context, struct slice label);
    void *context;
    name_vector *labels;
};

static size_t node_needs(const struct search *search, struct node node);

/* `all` needs what its cheapest operand needs. */
static size_t all_needs(const struct search *search, struct decoder operands)
{
    uint32_t first = search->labels->count;
    size_t least = NO_LABEL_NEEDED;
    while (operands.rest.size > 0) {
        uint32_t end = search->labels->count;
        size_t cost = node_needs(search, take_node(&operands));
        if (cost < least) {
            VECTOR_REMOVE(search->labels, first, end - first);
            least = cost;
        } else {
            search->labels->count = end;
        }
    }
    return least;
}

/* `any` needs what each operand needs, so it needs nothing if one of them does. */
static size_t any_needs(const struct search *search, struct decoder operands)
{
    uint32_t first = search->labels->count;
    size_t total = 0;
    while (operands.rest.size > 0) {
        size_t cost = node_needs(search, take_node(&operands));
        if (cost == NO_LABEL_NEEDED) {
            search->labels->count = first;
            return cost;
        }
        total += cost;
    }
    return total;
}

static size_t node_needs(const struct search *search, struct node node)
{
    switch (node.kind) {
    case RULE_LABEL:
        VECTOR_PUSH(search->labels, node.content);
        return search->cost(search->context, node.content);
    case RULE_ALL:
        return all_needs(search, (struct decoder){node.content});
    case RULE_ANY:
        return any_needs(search, (struct decoder){node.content});
    default:
        return NO_LABEL_NEEDED;
    }
}

bool rule_needs(struct slice rule, size_t (*cost)(void *context, struct slice label), void *context,
                name_vector *labels)
{
    struct search search = {cost, context, labels};
    return rule.size > 0 &&
           node_needs(&search, take_node(&(struct decoder){rule})) != NO_LABEL_NEEDED;
}
