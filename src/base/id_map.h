/*
 * A map from ids that a counter gives out to pointers. It is an array in pages, which are freed
 * when they empty; unlike a hash table, it never stops to rehash. Start from {0}.
 */
#ifndef BASE_ID_MAP_H
#define BASE_ID_MAP_H

#include "base/vector.h"

#define ID_MAP_PAGE 1024

/* Ids must be below this. */
#define ID_MAP_END ((uint64_t)1 << 40)

struct id_page {
    size_t count;
    void *values[ID_MAP_PAGE];
};

struct id_map {
    VECTOR(struct id_page *) pages;
    size_t count;
};

static inline void *id_map_get(const struct id_map *map, uint64_t id)
{
    uint64_t page = id / ID_MAP_PAGE;
    return page < map->pages.count && map->pages.items[page] != NULL
               ? map->pages.items[page]->values[id % ID_MAP_PAGE]
               : NULL;
}

/* Every id in the map is below this. */
static inline uint64_t id_map_end(const struct id_map *map)
{
    return (uint64_t)map->pages.count * ID_MAP_PAGE;
}

/* The id must be absent. */
void id_map_add(struct id_map *map, uint64_t id, void *value);

/* The id must be present. */
void id_map_remove(struct id_map *map, uint64_t id);

/* Frees the map, but not its values. */
void id_map_free(struct id_map *map);

#endif
