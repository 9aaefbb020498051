#include "import/import.h"

#include "base/error.h"
#include "base/name.h"
#include "import/records.h"
#include "import/sender.h"

#include <inttypes.h>
#include <sodium.h>

#define PROGRESS_ROWS 1024
#define DRY_RUN_ERRORS_MAX 20

struct import {
    const struct import_options *options;
    struct import_report *report;
    const struct kind *kind;
    struct mapping *mapping;
    struct records records;
    struct encoder encoder;
    struct delivery delivery;
    struct sender *sender; /* NULL in a dry run */

    /* The present row. */
    char tenant[LIMIT_NAME_BYTES + 1];
    belfry_buffer item;
};

static belfry_status check_choice(const char *flag, const char *value, const char *choices,
                                  belfry_error *error)
{
    g_auto(GStrv) words = g_strsplit(choices, ", ", -1);
    if (value != NULL && !g_strv_contains((const char *const *)words, value)) {
        return FAIL(error, BELFRY_INVALID, "%s must be one of: %s", flag, choices);
    }
    return BELFRY_OK;
}

belfry_status import_check_options(const struct import_options *options, belfry_error *error)
{
    TRY(check_choice("what to import", options->kind, "notifications, users, marks", error));
    TRY(check_choice("--format", options->format, "jsonl, csv, tsv", error));
    TRY(check_choice("--rest", options->rest, "data, ignore", error));
    TRY(check_choice("--date-order", options->date_order, "dmy, mdy", error));
    if (options->keep_existing && strcmp(options->kind, notification_kind.name) != 0) {
        return FAIL(error, BELFRY_INVALID,
                    "--keep-existing is for notifications: users and marks are always replaced");
    }
    if (options->key_prefix != NULL) {
        TRY(name_check(slice_of(options->key_prefix), "--key-prefix", error));
    }
    return options->tenant != NULL ? name_check(slice_of(options->tenant), "--tenant", error)
                                   : BELFRY_OK;
}

static const struct kind *kind_named(const char *name)
{
    if (strcmp(name, user_kind.name) == 0) {
        return &user_kind;
    }
    return strcmp(name, mark_kind.name) == 0 ? &mark_kind : &notification_kind;
}

static belfry_status prepare(struct import *import, belfry_error *error)
{
    const struct import_options *options = import->options;
    const char *key_prefix = options->key_prefix != NULL ? options->key_prefix : "";
    ASSERT(sodium_init() >= 0);
    import->kind = kind_named(options->kind);
    import->encoder = (struct encoder){key_prefix, import->tenant,
                                       options->keep_existing || options->client == NULL};
    /* A generated key depends on whether its row was counted, and must be the same in every
     * release. */
    import->encoder.copies.is_bounded = import->kind == &notification_kind;
    import->delivery =
        (struct delivery){options->client, key_prefix, options->keep_existing, import->report};
    TRY(dates_init(&import->encoder.dates, options->timezone, options->date_order, error));
    return mapping_new(import->kind->fields, options, &import->mapping, error);
}

static belfry_status encode_record(struct import *import, belfry_error *error)
{
    const struct kind *kind = import->kind;
    const struct row *row = NULL;
    TRY(mapping_apply(import->mapping, &import->records.record, &row, error));
    if (value_is_given(row->values[FIELD_TENANT])) {
        TRY(kind_copy_name(row->values[FIELD_TENANT], "tenant", import->tenant, error));
    } else {
        const char *tenant = import->options->tenant;
        g_strlcpy(import->tenant, tenant != NULL ? tenant : "", sizeof import->tenant);
    }
    import->item.size = 0;
    TRY(kind->encode(&import->encoder, row, &import->item, error));
    if (import->item.size + KIB > LIMIT_BODY_BYTES) {
        return FAIL(error, BELFRY_TOO_LARGE, "the row is over the limit of %zu MiB",
                    LIMIT_BODY_BYTES / MIB);
    }
    /* Of a row this large, the server's refusal might not name the place. */
    bool trusted = kind->server_validates && import->sender != NULL && import->item.size < MIB;
    return trusted || import->item.size == 0
               ? BELFRY_OK
               : kind->validate(&import->encoder, buffer_slice(&import->item), error);
}

/* `*bad_row` says that a failure is this row's alone. */
static belfry_status read_item(struct import *import, bool *bad_row, belfry_error *error)
{
    const struct record *record = &import->records.record;
    belfry_status status = records_next(&import->records, error);
    *bad_row = record->faulty;
    if (status == BELFRY_OK && record->line != 0 && encode_record(import, error) != BELFRY_OK) {
        *bad_row = !record->tabular || mapping_is_bound(import->mapping);
        status = mapping_locate(import->mapping, record->line, error);
    }
    import->report->rows += status == BELFRY_OK ? record->line != 0 : *bad_row;
    return status;
}

/* The sender's own failure is fetched when it finishes. */
static belfry_status flush(struct import *import, belfry_error *error)
{
    TRY(mapping_check_rules(import->mapping, error));
    bool going = import->sender == NULL || sender_flush(import->sender);
    return going ? BELFRY_OK : FAIL(error, BELFRY_IO, "sending failed");
}

static belfry_status take_item(struct import *import, belfry_error *error)
{
    struct slice item = buffer_slice(&import->item);
    if (item.size == 0) {
        import->report->skipped++;
    } else if (import->sender == NULL) {
        import->report->imported++;
    } else {
        if (!sender_has_room(import->sender, import->tenant, item)) {
            TRY(flush(import, error));
        }
        sender_add(import->sender, import->tenant, item, import->records.record.line);
    }
    if (import->report->rows % PROGRESS_ROWS == 0) {
        import->options->progress(source_fraction(import->records.source), import->report->rows);
    }
    return BELFRY_OK;
}

static const char *file_name(const struct import *import)
{
    return strcmp(import->options->path, "-") == 0 ? "standard input" : import->options->path;
}

static belfry_status read_all(struct import *import, belfry_error *error)
{
    for (;;) {
        bool bad_row = false;
        if (read_item(import, &bad_row, error) == BELFRY_OK) {
            if (import->records.record.line == 0) {
                return import->report->rows > 0 ? flush(import, error) : BELFRY_OK;
            }
            TRY(take_item(import, error));
        } else if (import->sender != NULL || !bad_row) {
            flush(import, &(belfry_error){0});
            return error->status;
        } else {
            error_prefix(error, "%s: ", file_name(import));
            import->options->complain(error);
            if (++import->report->invalid == DRY_RUN_ERRORS_MAX) {
                return FAIL(error, BELFRY_INVALID, "stopped after %d bad rows", DRY_RUN_ERRORS_MAX);
            }
        }
    }
}

/* A failure to send comes first: it is about an earlier row than any failure to read. */
static belfry_status load_file(struct import *import, belfry_error *error)
{
    belfry_status status = records_open(&import->records, import->options, import->mapping, error);
    if (status == BELFRY_OK && import->options->client != NULL) {
        import->sender = sender_start(import->kind, &import->delivery);
    }
    status = status == BELFRY_OK ? read_all(import, error) : status;
    if (import->sender != NULL && sender_finish(import->sender, error) != BELFRY_OK) {
        if (import->delivery.failed_line == 0) {
            return error->status;
        }
        status = mapping_locate(import->mapping, import->delivery.failed_line, error);
    }
    if (status == BELFRY_OK && import->report->invalid > 0) {
        status = FAIL(error, BELFRY_INVALID, "bad rows: %" PRIu64, import->report->invalid);
    }
    return status == BELFRY_OK ? BELFRY_OK : error_prefix(error, "%s: ", file_name(import));
}

belfry_status import_run(const struct import_options *options, struct import_report *report,
                         belfry_error *error)
{
    struct import import = {options, report};
    belfry_status status = prepare(&import, error);
    if (status == BELFRY_OK) {
        status = load_file(&import, error);
    }
    report->ambiguous_times = import.encoder.dates.ambiguous;
    report->expired = import.encoder.expired;
    report->title_lines = import.records.title_lines;
    records_clear(&import.records);
    dates_clear(&import.encoder.dates);
    copies_clear(&import.encoder.copies);
    copies_clear(&import.encoder.given_keys);
    json_document_free(&import.encoder.document);
    belfry_buffer_free(&import.encoder.text);
    belfry_buffer_free(&import.item);
    g_clear_pointer(&import.delivery.old_ids, g_hash_table_unref);
    g_clear_pointer(&import.mapping, mapping_free);
    return status;
}
