#include "import/dialect.h"

#include "base/error.h"

#include <csv.h>
#include <inttypes.h>

#define HEADER_ROWS_SEARCHED 50
#define SEPARATORS ",;\t|"

/* A row, as one separator would cut it. */
struct candidate {
    struct slice line;
    uint64_t number;
    char separator;
    size_t cells;
    size_t filled; /* the first counts even if it is empty, as above an index column */
    size_t known;  /* cells that name a column which we can use */
};

/* Takes the text up to the next `end` that is in no quoted cell, and that byte too. */
static struct slice take_until(struct slice *text, char end)
{
    size_t size = 0;
    for (char before = '\0'; size < text->size && text->data[size] != end; size++) {
        if (text->data[size] == '"' && strchr(SEPARATORS "\"", before) != NULL) {
            const char *closing = memchr(text->data + size + 1, '"', text->size - size - 1);
            size = closing != NULL ? (size_t)(closing - text->data) : size;
        }
        if (text->data[size] != ' ') {
            before = text->data[size];
        }
    }
    struct slice taken = {text->data, size};
    size += size < text->size;
    *text = (struct slice){text->data + size, text->size - size};
    return taken;
}

static bool matches(const char *pattern, struct slice text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_match_full(regex, text.data, (gssize)text.size, 0, 0, NULL, NULL);
}

static struct candidate cut(struct slice line, uint64_t number, char separator,
                            const struct mapping *mapping)
{
    struct candidate row = {line, number, separator};
    for (bool more = true; more; row.cells++) {
        size_t left = line.size;
        struct slice cell = take_until(&line, separator);
        more = cell.size < left;
        cell = text_trimmed(cell);
        row.known += cell.size > 0 && mapping_knows_column(mapping, cell);
        row.filled += row.cells == 0 || cell.size > 0;
    }
    return row;
}

/* Whether a row could be data under a header, whatever words it holds. */
static bool fits_under(const struct candidate *row, const struct candidate *header)
{
    return header->known > 0 && header->filled >= 2 && row->cells >= header->filled &&
           row->filled <= header->filled;
}

static bool is_better(const struct candidate *candidate, const struct candidate *best)
{
    bool fuller =
        candidate->filled > best->filled && (best->filled < 2 || best->number == candidate->number);
    return candidate->known > best->known || (candidate->known == best->known && fuller);
}

static uint64_t count_lines(struct slice text, char line_end)
{
    uint64_t count = 1;
    for (size_t i = 0; i < text.size; i++) {
        count += text.data[i] == line_end;
    }
    return count;
}

/*
 * A title may hold a known word. Two of them, with a row that fits below, settle the matter.
 * Without that, a row that fits and has more of them may be data or the real header.
 */
static belfry_status find_header(const struct source *source, const struct mapping *mapping,
                                 uint64_t given_line, struct candidate *best, belfry_error *error)
{
    struct slice rest = source_sample(source);
    uint64_t number = 1;
    for (uint64_t i = 0; i < MAX(given_line, HEADER_ROWS_SEARCHED) && rest.size > 0; i++) {
        struct slice line = take_until(&rest, source_line_end(source));
        struct candidate row = cut(line, number, best->separator, mapping);
        bool is_data = fits_under(&row, best);
        if (is_data && (best->known >= 2 || given_line != 0)) {
            break;
        }
        if (is_data && row.known > best->known) {
            return FAIL(error, BELFRY_INVALID,
                        "line %" PRIu64 " or line %" PRIu64
                        " could be the header: say which with --header-line",
                        best->number, number);
        }
        if (!is_data && (given_line == 0 || given_line == number)) {
            for (const char *separator = SEPARATORS; *separator != '\0'; separator++) {
                row = cut(line, number, *separator, mapping);
                *best = is_better(&row, best) ? row : *best;
            }
        }
        number += count_lines(line, source_line_end(source));
    }
    return BELFRY_OK;
}

static bool parses_as_csv(struct slice text, char separator)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_blk_size(&parser, MIB);
    bool whole = csv_parse(&parser, text.data, text.size, NULL, NULL, NULL) == text.size;
    csv_free(&parser);
    return whole;
}

/* Spreadsheets and databases both write tabs, so look for what only one of them would write. */
static enum quoting judge_quoting(struct slice table, char separator)
{
    if (separator == ',' || separator == ';') {
        return QUOTING_QUOTES;
    }
    bool valid_csv = parses_as_csv(table, separator);
    if (separator == '|') {
        return valid_csv ? QUOTING_QUOTES : QUOTING_NONE;
    }
    bool stray_backslash = matches("(?<!\\\\)(?:\\\\\\\\)*+\\\\[^\\\\0Nbfnrtv]", table);
    bool needed_quotes = matches("\\A\"|[\t\r\n]\"[^\"\t\r\n]*+(?:\"\"[^\t\r\n]|[\t\r\n])", table);
    if (stray_backslash || (valid_csv && needed_quotes)) {
        return QUOTING_QUOTES;
    }
    bool has_null = matches("[\t\n](?:NULL|\\\\N)[\t\r\n]", table);
    return !valid_csv || has_null ? QUOTING_ESCAPES : QUOTING_UNKNOWN;
}

belfry_status dialect_detect(const struct source *source, const struct mapping *mapping,
                             struct dialect *dialect, belfry_error *error)
{
    struct slice sample = source_sample(source);
    struct candidate header = {.separator = ','};
    TRY(find_header(source, mapping, dialect->header_line, &header, error));
    if (header.known == 0 && dialect->header_line != 0) {
        return FAIL(error, BELFRY_INVALID, "line %" PRIu64 " names no field: check --header-line",
                    dialect->header_line);
    }
    if (header.known == 0) {
        TRY(source_check_text(take_until(&sample, source_line_end(source)), 1, error));
        return FAIL(error, BELFRY_INVALID,
                    "line 1 is no JSON object, and no header row names a field. Add one, with "
                    "commas, semicolons or tabs "
                    "between the names, or say which column is which with --map FIELD=COLUMN");
    }
    struct slice table = {header.line.data, sample.size - (size_t)(header.line.data - sample.data)};
    if (matches("\\A[^\r\n]*\r?\n[-+]*-\\+-[-+]*\r?\n", table)) {
        return FAIL(error, BELFRY_INVALID,
                    "line %" PRIu64 ": this table is drawn for reading, which cuts cells up: "
                    "export it with 'psql --csv' or 'mysql --batch'",
                    header.number);
    }
    dialect->header_line = header.number;
    dialect->separator = header.separator;
    dialect->padded = matches("^ | [,;\t|]|[,;\t|] ", header.line);
    if (dialect->quoting == QUOTING_UNKNOWN) {
        dialect->quoting = judge_quoting(table, header.separator);
    }
    return BELFRY_OK;
}
