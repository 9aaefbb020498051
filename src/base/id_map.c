#include "base/id_map.h"

#include "base/error.h"

void id_map_add(struct id_map *map, uint64_t id, void *value)
{
    ASSERT(id < ID_MAP_END && id_map_get(map, id) == NULL);
    while (map->pages.count <= id / ID_MAP_PAGE) {
        VECTOR_PUSH(&map->pages, NULL);
    }
    struct id_page **page = &map->pages.items[id / ID_MAP_PAGE];
    if (*page == NULL) {
        *page = g_new0(struct id_page, 1);
    }
    (*page)->values[id % ID_MAP_PAGE] = value;
    (*page)->count++;
    map->count++;
}

void id_map_remove(struct id_map *map, uint64_t id)
{
    ASSERT(id_map_get(map, id) != NULL);
    struct id_page **page = &map->pages.items[id / ID_MAP_PAGE];
    (*page)->values[id % ID_MAP_PAGE] = NULL;
    map->count--;
    if (--(*page)->count == 0) {
        g_clear_pointer(page, g_free);
    }
}

void id_map_free(struct id_map *map)
{
    for (uint32_t i = 0; i < map->pages.count; i++) {
        g_free(map->pages.items[i]);
    }
    VECTOR_FREE(&map->pages);
}
