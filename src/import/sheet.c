#include "import/sheet.h"

#include "base/error.h"

#include <csv.h>
#include <inttypes.h>

/* The cells of one row, end to end. */
struct row_text {
    belfry_buffer bytes;
    VECTOR(size_t) ends;
};

struct sheet {
    struct source *source;
    struct dialect dialect;
    const char *const *nulls;
    struct csv_parser parser;
    struct row_text header;
    struct row_text row;
    uint64_t line; /* where the row begins */
    size_t rows_ended;
    struct json values[LIMIT_COLUMNS];
};

static struct slice cell_at(const struct row_text *row, size_t index)
{
    size_t start = index > 0 ? row->ends.items[index - 1] : 0;
    return (struct slice){buffer_since(&row->bytes, start).data, row->ends.items[index] - start};
}

/* Empty cells past the limit are dropped, and one that is not empty makes the row too wide. */
static void end_cell(struct row_text *row)
{
    row->ends.count = MIN(row->ends.count, LIMIT_COLUMNS);
    VECTOR_PUSH(&row->ends, row->bytes.size);
}

static void on_cell(void *text, size_t size, void *context)
{
    struct sheet *sheet = context;
    buffer_append(&sheet->row.bytes, (struct slice){text, size});
    end_cell(&sheet->row);
}

static void on_row_end(G_GNUC_UNUSED int byte, void *context)
{
    ((struct sheet *)context)->rows_ended++;
}

static int never(G_GNUC_UNUSED unsigned char byte)
{
    return 0;
}

struct sheet *sheet_new(struct source *source, const struct dialect *dialect,
                        const char *const *nulls)
{
    struct sheet *sheet = g_new0(struct sheet, 1);
    sheet->source = source;
    sheet->dialect = *dialect;
    sheet->nulls = nulls;
    csv_init(&sheet->parser, CSV_STRICT);
    csv_set_delim(&sheet->parser, (unsigned char)dialect->separator);
    csv_set_blk_size(&sheet->parser, MIB);
    csv_set_space_func(&sheet->parser, dialect->padded ? NULL : never);
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    csv_free(&sheet->parser);
    belfry_buffer_free(&sheet->header.bytes);
    belfry_buffer_free(&sheet->row.bytes);
    VECTOR_FREE(&sheet->header.ends);
    VECTOR_FREE(&sheet->row.ends);
    g_free(sheet);
}

static belfry_status fail_at_cell(const struct sheet *sheet, size_t index, const char *problem,
                                  belfry_error *error)
{
    return FAIL(error, BELFRY_INVALID, "line %" PRIu64 ", column %zu: %s", sheet->line, index + 1,
                problem);
}

static belfry_status next_line(struct sheet *sheet, struct slice *line, belfry_error *error)
{
    TRY(source_read_line(sheet->source, line, error));
    return line->data != NULL ? source_check_text(*line, source_line_number(sheet->source), error)
                              : BELFRY_OK;
}

/* Fed line by line, so that each row knows where it began. */
static belfry_status split_quoted(struct sheet *sheet, struct slice line, belfry_error *error)
{
    sheet->rows_ended = 0;
    for (size_t size = line.size; line.data != NULL && size <= LIMIT_ROW_BYTES;
         size += line.size + 1) {
        if (csv_parse(&sheet->parser, line.data, line.size, on_cell, on_row_end, sheet) !=
            line.size) {
            return fail_at_cell(sheet, sheet->row.ends.count,
                                "a quote is out of place: a cell that holds one must be in "
                                "quotes, with its own doubled",
                                error);
        }
        csv_parse(&sheet->parser, "\n", 1, on_cell, on_row_end, sheet);
        if (sheet->rows_ended > 1) {
            return FAIL(error, BELFRY_INVALID, "line %" PRIu64 ": a carriage return outside quotes",
                        sheet->line);
        }
        if (sheet->rows_ended == 1) {
            return BELFRY_OK;
        }
        TRY(next_line(sheet, &line, error));
    }
    return fail_at_cell(sheet, sheet->row.ends.count,
                        "a quote is never closed, or its row is over the limit of 32 MiB", error);
}

static bool is_null(const struct sheet *sheet, struct slice text)
{
    for (const char *const *word = sheet->nulls; *word != NULL; word++) {
        if (slice_equal(text, slice_of(*word))) {
            return true;
        }
    }
    return text.size == 0;
}

static void append_unescaped(belfry_buffer *bytes, struct slice text)
{
    static const char letters[] = "0bfnrtv";
    static const char meanings[] = "\0\b\f\n\r\t\v";
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (byte == '\\' && i + 1 < text.size) {
            const char *letter = strchr(letters, text.data[++i]);
            byte = *(letter != NULL ? &meanings[letter - letters] : &text.data[i]);
        }
        buffer_append_byte(bytes, byte);
    }
}

static belfry_status add_unquoted(struct sheet *sheet, struct slice text, belfry_error *error)
{
    enum quoting quoting = is_null(sheet, text) ? QUOTING_NONE : sheet->dialect.quoting;
    if (quoting == QUOTING_UNKNOWN && (text.data[0] == '"' || memchr(text.data, '\\', text.size))) {
        return fail_at_cell(sheet, sheet->row.ends.count,
                            "quotes and backslashes in a file with tabs can be read in two ways: "
                            "pass --format csv if a spreadsheet wrote it, or --format tsv for "
                            "mysql and PostgreSQL's COPY",
                            error);
    }
    if (quoting == QUOTING_ESCAPES) {
        append_unescaped(&sheet->row.bytes, text);
    } else {
        buffer_append(&sheet->row.bytes, text);
    }
    end_cell(&sheet->row);
    return BELFRY_OK;
}

static belfry_status split_unquoted(struct sheet *sheet, struct slice line, belfry_error *error)
{
    const char *end = line.data + line.size;
    for (const char *at = line.data;;) {
        const char *next = memchr(at, sheet->dialect.separator, (size_t)(end - at));
        struct slice text = {at, (size_t)((next != NULL ? next : end) - at)};
        TRY(add_unquoted(sheet, sheet->dialect.padded ? text_trimmed(text) : text, error));
        if (next == NULL) {
            return BELFRY_OK;
        }
        at = next + 1;
    }
}

/* Leaves `sheet->line` 0 at the end. */
static belfry_status read_row(struct sheet *sheet, belfry_error *error)
{
    struct slice line;
    sheet->row.bytes.size = sheet->row.ends.count = 0;
    do {
        TRY(source_read_line(sheet->source, &line, error));
        sheet->line = line.data != NULL ? source_line_number(sheet->source) : 0;
    } while (line.data != NULL &&
             (sheet->line < sheet->dialect.header_line || text_trimmed(line).size == 0));
    if (line.data == NULL) {
        return BELFRY_OK;
    }
    TRY(source_check_text(line, sheet->line, error));
    return sheet->dialect.quoting == QUOTING_QUOTES ? split_quoted(sheet, line, error)
                                                    : split_unquoted(sheet, line, error);
}

static bool holds_data(const struct sheet *sheet)
{
    struct slice text = buffer_slice(&sheet->row.bytes);
    if (sheet->row.ends.count == 1 && text.size > 0 && text.data[0] == '(') {
        g_autofree char *footer = g_strndup(text.data, text.size);
        return !g_regex_match_simple("^\\(\\d+ rows?\\)$", footer, 0, 0);
    }
    return text_trimmed(text).size > 0 && !slice_equal(text, buffer_slice(&sheet->header.bytes));
}

/* Columns without a name: spreadsheets add empty ones, and pandas and R a first of row numbers. */
static bool needs_no_name(size_t column, struct slice text)
{
    text = text_trimmed(text);
    return text.size == 0 || (column == 0 && text_span(text, DIGITS) == text.size);
}

static belfry_status fill_record(struct sheet *sheet, struct record *record, belfry_error *error)
{
    size_t columns = MIN(sheet->header.ends.count, LIMIT_COLUMNS);
    for (size_t i = 0; i < MAX(columns, sheet->row.ends.count); i++) {
        struct slice name = i < columns ? text_trimmed(cell_at(&sheet->header, i)) : SLICE("");
        struct slice text = i < sheet->row.ends.count ? cell_at(&sheet->row, i) : SLICE("");
        if (i >= sheet->row.ends.count && name.size > 0) {
            return fail_at_cell(sheet, i, "the row has fewer cells than the header", error);
        }
        if (name.size == 0 && !needs_no_name(i, text)) {
            return fail_at_cell(sheet, i,
                                "the header has no name for this cell: give its column one, or "
                                "put quotes around a cell that holds a separator",
                                error);
        }
        if (i < columns) {
            uint8_t type = is_null(sheet, text_trimmed(text)) ? JSON_NULL : JSON_STRING;
            sheet->values[i] = (struct json){.text = text.data, .size = text.size, .type = type};
            VECTOR_PUSH(&record->cells, (struct cell){name, &sheet->values[i]});
        }
    }
    return BELFRY_OK;
}

belfry_status sheet_read(struct sheet *sheet, struct record *record, belfry_error *error)
{
    record->tabular = true;
    record->faulty = false;
    record->cells.count = 0;
    if (sheet->header.ends.count == 0) {
        TRY(read_row(sheet, error));
        sheet->header = sheet->row;
        sheet->row = (struct row_text){0};
    }
    do {
        TRY(read_row(sheet, error));
    } while (sheet->line != 0 && !holds_data(sheet));
    record->line = sheet->line;
    record->faulty = record->line != 0 && fill_record(sheet, record, error) != BELFRY_OK;
    return record->faulty ? error->status : BELFRY_OK;
}
