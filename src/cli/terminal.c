#include "cli/terminal.h"

#include <stdio.h>

#define REPLACEMENT_CHARACTER 0xFFFD

/* One long cell should not push its whole column across the screen. */
#define PADDED_WIDTH_MAX 48

static bool is_unsafe(gunichar character)
{
    bool line_or_direction = (character >= 0x2028 && character <= 0x202E) ||
                             (character >= 0x2066 && character <= 0x2069);
    return g_unichar_iscntrl(character) || line_or_direction;
}

char *terminal_text(struct slice text)
{
    g_autofree char *valid = g_utf8_make_valid(text.size > 0 ? text.data : "", (gssize)text.size);
    GString *safe = g_string_sized_new(text.size);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (is_unsafe(character)) {
            character = g_unichar_isspace(character) ? ' ' : REPLACEMENT_CHARACTER;
        }
        g_string_append_unichar(safe, character);
    }
    return g_string_free(safe, FALSE);
}

/* Compact JSON holds such characters only inside strings, where an escape means the same. */
void terminal_print_json(const struct json *value)
{
    belfry_buffer json = {0};
    json_append(&json, value);
    for (const char *at = json.data; at < json.data + json.size; at = g_utf8_next_char(at)) {
        if (is_unsafe(g_utf8_get_char(at))) {
            printf("\\u%04x", g_utf8_get_char(at));
        } else {
            (void)fwrite(at, 1, (size_t)(g_utf8_next_char(at) - at), stdout);
        }
    }
    putchar('\n');
    belfry_buffer_free(&json);
}

struct table table_new(const char *headings)
{
    g_auto(GStrv) names = g_strsplit(headings, "\t", -1);
    struct table table = {g_strv_length(names), g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < table.columns; i++) {
        table_add(&table, slice_of(names[i]));
    }
    return table;
}

void table_add(struct table *table, struct slice text)
{
    g_ptr_array_add(table->cells, terminal_text(text));
}

static void append_plainly(belfry_buffer *text, const struct json *value)
{
    if (value->type == JSON_ARRAY) {
        JSON_EACH_ITEM (item, value) {
            buffer_append_text(text, item > value + 1 ? ", " : "");
            append_plainly(text, item);
        }
    } else if (value->type == JSON_STRING) {
        buffer_append(text, json_text(value));
    } else {
        json_append(text, value);
    }
}

void table_add_json(struct table *table, const struct json *value)
{
    belfry_buffer text = {0};
    if (value != NULL) {
        append_plainly(&text, value);
    }
    table_add(table, buffer_slice(&text));
    belfry_buffer_free(&text);
}

static int width_of(const char *text)
{
    int width = 0;
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return width;
}

static void print_row(char **cells, const int *widths, size_t count)
{
    while (count > 1 && cells[count - 1][0] == '\0') {
        count--;
    }
    for (size_t i = 0; i + 1 < count; i++) {
        printf("%s%*s  ", cells[i], MAX(widths[i] - width_of(cells[i]), 0), "");
    }
    puts(cells[count - 1]);
}

void table_print(struct table *table)
{
    char **cells = (char **)table->cells->pdata;
    int *widths = g_new0(int, table->columns);
    for (size_t i = 0; i < table->cells->len; i++) {
        int width = MIN(width_of(cells[i]), PADDED_WIDTH_MAX);
        widths[i % table->columns] = MAX(widths[i % table->columns], width);
    }
    for (size_t i = 0; i < table->cells->len; i += table->columns) {
        print_row(cells + i, widths, table->columns);
    }
    g_free(widths);
    g_ptr_array_unref(table->cells);
}
