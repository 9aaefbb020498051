#include "import/records.h"

#include "base/error.h"

/* A title above a table may begin with a bracket too. */
static bool looks_like_json(struct slice sample)
{
    sample = text_trimmed(sample);
    if (sample.size > 0 && sample.data[0] == '[') {
        sample = text_trimmed((struct slice){sample.data + 1, sample.size - 1});
    }
    return sample.size == 0 || sample.data[0] == '{';
}

static belfry_status open_sheet(struct records *records, const struct import_options *options,
                                const struct mapping *mapping, belfry_error *error)
{
    static const char *const usual_nulls[] = {"NULL", "\\N", NULL};
    struct dialect dialect = {options->header_line};
    if (options->unwind != NULL) {
        return FAIL(error, BELFRY_INVALID, "--unwind needs JSON Lines, and this is a table");
    }
    if (options->format != NULL) {
        dialect.quoting = strcmp(options->format, "csv") == 0 ? QUOTING_QUOTES : QUOTING_ESCAPES;
    }
    TRY(dialect_detect(records->source, mapping, &dialect, error));
    records->title_lines = dialect.header_line - 1;
    records->sheet =
        sheet_new(records->source, &dialect, options->nulls != NULL ? options->nulls : usual_nulls);
    return BELFRY_OK;
}

belfry_status records_open(struct records *records, const struct import_options *options,
                           const struct mapping *mapping, belfry_error *error)
{
    TRY(source_open(options->path, options->encoding, &records->source, error));
    records->objects = (struct objects){records->source, options->unwind};
    struct slice sample = source_sample(records->source);
    bool json =
        options->format != NULL ? strcmp(options->format, "jsonl") == 0 : looks_like_json(sample);
    return json || text_trimmed(sample).size == 0 ? BELFRY_OK
                                                  : open_sheet(records, options, mapping, error);
}

belfry_status records_next(struct records *records, belfry_error *error)
{
    return records->sheet != NULL ? sheet_read(records->sheet, &records->record, error)
                                  : objects_read(&records->objects, &records->record, error);
}

void records_clear(struct records *records)
{
    g_clear_pointer(&records->sheet, sheet_free);
    g_clear_pointer(&records->source, source_free);
    objects_clear(&records->objects);
    VECTOR_FREE(&records->record.cells);
}
