/* The store's tables. records.h says what each holds. Their numbers are stored. */
#ifndef STORE_TABLE_H
#define STORE_TABLE_H

enum table {
    TABLE_META,
    TABLE_EPOCHS,
    TABLE_TENANTS,
    TABLE_TAGS,
    TABLE_RULES,
    TABLE_USERS,
    TABLE_NAMES,
    TABLE_FLAGS,
    TABLE_KEYS,
    TABLE_HEADERS,
    TABLE_PAYLOADS,
    TABLE_TIMERS,
    TABLE_LOG,
    TABLE_COUNT
};

const char *table_name(enum table table);

#endif
