#include "query/tally.h"

#include "base/hash.h"
#include "base/json.h"

#include <stdlib.h>

/* What GLib holds for a table, and for each entry. */
#define TABLE_BYTES 256
#define ENTRY_BYTES 40

struct tally {
    struct slice tags;
    uint32_t counts[FLAG_STATES];
    uint32_t total;
    char bytes[];
};

static size_t tally_bytes(struct slice tags)
{
    return sizeof(struct tally) + tags.size + ENTRY_BYTES;
}

static struct tally *tally_ensure(struct tallies *tallies, struct slice tags)
{
    if (tallies->by_tags == NULL) {
        tallies->by_tags = slice_table_new(g_free);
        tallies->bytes = TABLE_BYTES;
    }
    struct tally *tally = g_hash_table_lookup(tallies->by_tags, &tags);
    if (tally == NULL) {
        tally = g_malloc(sizeof *tally + tags.size);
        *tally = (struct tally){{tally->bytes, tags.size}};
        slice_copy(tally->bytes, tags);
        g_hash_table_add(tallies->by_tags, tally);
        tallies->bytes += tally_bytes(tags);
    }
    return tally;
}

void tallies_move(struct tallies *tallies, struct slice tags, unsigned from, unsigned to,
                  uint32_t count)
{
    if (from == to || count == 0) {
        return;
    }
    struct tally *tally = tally_ensure(tallies, tags);
    if (from != FLAG_DELETED) {
        tally->counts[from] -= count;
        tally->total -= count;
    }
    if (to != FLAG_DELETED) {
        tally->counts[to] += count;
        tally->total += count;
    }
    if (tally->total == 0) {
        g_hash_table_remove(tallies->by_tags, &tags);
        tallies->bytes -= tally_bytes(tags);
    }
    tallies->json.size = 0;
}

static void for_each_tally(const struct tallies *tallies, GHFunc visit, void *context)
{
    if (tallies->by_tags != NULL) {
        g_hash_table_foreach(tallies->by_tags, visit, context);
    }
}

struct total {
    const struct filter *filter;
    uint64_t count;
};

static void add_to_total(void *key, void *value, void *context)
{
    const struct tally *tally = value;
    struct total *total = context;
    if (filter_takes_tags(total->filter, *(struct slice *)key)) {
        for (unsigned flags = 0; flags < FLAG_STATES; flags++) {
            total->count += filter_takes_flags(total->filter, flags) ? tally->counts[flags] : 0;
        }
    }
}

uint64_t tallies_total(const struct tallies *tallies, const struct filter *filter)
{
    struct total total = {filter};
    for_each_tally(tallies, add_to_total, &total);
    return total.count;
}

/* Counts under one tag or, with no tag, under all. */
struct line {
    struct slice tag;
    uint64_t total;
    uint64_t unread;
    uint64_t unseen;
};

typedef VECTOR(struct line) line_vector;

static void line_add(struct line *sum, const struct line *part)
{
    sum->total += part->total;
    sum->unread += part->unread;
    sum->unseen += part->unseen;
}

static void add_lines(void *key, void *value, void *context)
{
    const uint32_t *counts = ((const struct tally *)value)->counts;
    line_vector *lines = context;
    struct line line = {.unread = (uint64_t)counts[0] + counts[FLAG_SEEN],
                        .unseen = (uint64_t)counts[0] + counts[FLAG_READ]};
    line.total = line.unread + counts[FLAG_READ] + counts[FLAG_READ | FLAG_SEEN];
    line_add(&lines->items[0], &line);
    for (struct slice tags = *(struct slice *)key;
         line.total > 0 && names_next(&tags, &line.tag);) {
        VECTOR_PUSH(lines, line);
    }
}

static int compare_lines(const void *a, const void *b)
{
    return slice_compare(((const struct line *)a)->tag, ((const struct line *)b)->tag);
}

static void append_line(belfry_buffer *json, const struct line *line)
{
    buffer_append_text(json, "{\"total\":");
    buffer_append_number(json, line->total);
    buffer_append_text(json, ",\"unread\":");
    buffer_append_number(json, line->unread);
    buffer_append_text(json, ",\"unseen\":");
    buffer_append_number(json, line->unseen);
}

static void render(struct tallies *tallies)
{
    belfry_buffer *json = &tallies->json;
    line_vector lines = {0};
    VECTOR_RESERVE(&lines, 16);
    VECTOR_PUSH(&lines, (struct line){0});
    for_each_tally(tallies, add_lines, &lines);
    qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    append_line(json, &lines.items[0]);
    buffer_append_text(json, ",\"tags\":{");
    for (uint32_t i = 1; i < lines.count; i++) {
        struct line *line = &lines.items[i];
        if (i + 1 < lines.count && slice_equal(line->tag, line[1].tag)) {
            line_add(line + 1, line);
            continue;
        }
        json_separate(json);
        json_append_string(json, line->tag);
        buffer_append_byte(json, ':');
        append_line(json, line);
        buffer_append_byte(json, '}');
    }
    buffer_append_text(json, "}}");
    VECTOR_FREE(&lines);
}

struct slice tallies_json(struct tallies *tallies)
{
    if (tallies->json.size == 0) {
        render(tallies);
    }
    return buffer_slice(&tallies->json);
}

size_t tallies_bytes(const struct tallies *tallies)
{
    return tallies->bytes + tallies->json.capacity;
}

void tallies_free(struct tallies *tallies)
{
    g_clear_pointer(&tallies->by_tags, g_hash_table_destroy);
    belfry_buffer_free(&tallies->json);
    tallies->bytes = 0;
}
