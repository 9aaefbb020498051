#include "inbox/names.h"

#include "base/json.h"

#include <stdlib.h>

bool names_are_set(struct slice list)
{
    struct slice previous = {0};
    for (struct slice name; names_next(&list, &name); previous = name) {
        if (slice_compare(previous, name) >= 0) {
            return false;
        }
    }
    return list.size == 0;
}

void names_split(struct slice list, name_vector *names)
{
    for (struct slice name; names_next(&list, &name);) {
        VECTOR_PUSH(names, name);
    }
}

void names_join(belfry_buffer *list, const name_vector *names)
{
    for (uint32_t i = 0; i < names->count; i++) {
        names_append(list, names->items[i]);
    }
}

static int compare_names(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

void names_sort(name_vector *names)
{
    if (names->count > 1) {
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    }
}

void names_make_set(name_vector *names)
{
    names_sort(names);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < names->count; i++) {
        if (kept == 0 || !slice_equal(names->items[i], names->items[kept - 1])) {
            names->items[kept++] = names->items[i];
        }
    }
    names->count = kept;
}

bool names_have(const name_vector *set, struct slice name)
{
    return set->count > 0 &&
           bsearch(&name, set->items, set->count, sizeof name, compare_names) != NULL;
}

bool names_meet(const name_vector *set, struct slice list)
{
    for (struct slice name; set->count > 0 && names_next(&list, &name);) {
        if (names_have(set, name)) {
            return true;
        }
    }
    return false;
}

void names_append_json(belfry_buffer *buffer, struct slice list)
{
    buffer_append_byte(buffer, '[');
    for (struct slice name; names_next(&list, &name);) {
        json_separate(buffer);
        json_append_string(buffer, name);
    }
    buffer_append_byte(buffer, ']');
}
