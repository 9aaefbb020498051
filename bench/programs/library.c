/*
 * Times calls of libbelfry on one thread, through the public header alone.
 *
 *     bench-library SCRIPT DIRECTORY
 *
 * A record is the fields of `enum field`, each ended by NUL and empty where it does not apply.
 */
#include "belfry.h"
#include "sample.h"

enum field { FIELD_KIND, FIELD_USER, FIELD_NUMBER, FIELD_UNREAD, FIELD_TEXT, FIELD_COUNT };

enum kind { KIND_COUNTS, KIND_PAGE, KIND_CHANGES, KIND_WRITE };

static const struct {
    const char *name;
    enum kind kind;
    belfry_action action;
} kinds[] = {
    {"counts", KIND_COUNTS},
    {"page", KIND_PAGE},
    {"changes", KIND_CHANGES},
    {"publish", KIND_WRITE, BELFRY_PUBLISH},
    {"retract", KIND_WRITE, BELFRY_RETRACT},
    {"mark", KIND_WRITE, BELFRY_MARK},
    {"relabel", KIND_WRITE, BELFRY_PATCH_USER},
};

struct call {
    enum kind kind;
    belfry_action action;
    const char *user;
    uint64_t number; /* a page, or a notification */
    bool unread;
    const char *text; /* a body, a cursor, or the `after` of a page */
};

struct library {
    struct script script;
    belfry_reader *reader;
    belfry_buffer answer;
};

static struct call call_parse(struct slice record)
{
    const char *fields[FIELD_COUNT];
    const char *at = record.data;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        fields[i] = *at != '\0' ? at : NULL;
        at += strlen(at) + 1;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_strcmp0(kinds[i].name, fields[FIELD_KIND]) == 0) {
            return (struct call){
                .kind = kinds[i].kind,
                .action = kinds[i].action,
                .user = fields[FIELD_USER],
                .number = fields[FIELD_NUMBER] != NULL ? argument_number(fields[FIELD_NUMBER]) : 0,
                .unread = fields[FIELD_UNREAD] != NULL,
                .text = fields[FIELD_TEXT],
            };
        }
    }
    die("unknown call: %s", record.data);
}

static belfry_status call_run(struct library *library, const struct call *call, belfry_error *error)
{
    belfry_user user = {.id = call->user};
    belfry_buffer *answer = &library->answer;
    if (call->kind == KIND_COUNTS) {
        return belfry_read_counts(library->reader, user, answer, error);
    }
    if (call->kind == KIND_PAGE) {
        belfry_show status = call->unread ? BELFRY_SHOW_UNREAD : BELFRY_SHOW_ALL;
        belfry_page_query query = {.status = status, .page = call->number, .after = call->text};
        return belfry_read_page(library->reader, user, &query, answer, error);
    }
    if (call->kind == KIND_CHANGES) {
        belfry_changes_query query = {.cursor = call->text};
        return belfry_read_changes(library->reader, user, &query, answer, NULL, error);
    }
    belfry_request request = {
        .action = call->action,
        .user = call->user,
        .id = call->number,
        .body = call->text,
        .body_size = slice_of(call->text).size,
    };
    return belfry_write(library->reader, &request, answer, error);
}

static void library_take(struct sample *sample, void *context)
{
    struct library *library = context;
    for (uint64_t now_ns = sample->start_ns; sample_issue(sample, now_ns);) {
        struct call call = call_parse(script_next(&library->script));
        belfry_error error;
        library->answer.size = 0;
        uint64_t start_ns = clock_now_ns();
        if (call_run(library, &call, &error) != BELFRY_OK) {
            die("a call failed: %s", error.message);
        }
        now_ns = clock_now_ns();
        sample_record(sample, now_ns - start_ns, library->answer.size);
    }
}

int main(int count, char **arguments)
{
    static struct library library;
    if (count != 3) {
        die("usage: bench-library SCRIPT DIRECTORY");
    }
    script_load(&library.script, arguments[1], 0);
    belfry *engine = NULL;
    belfry_error error;
    if (belfry_open(&(belfry_options){.directory = arguments[2]}, &engine, &error) != BELFRY_OK) {
        die("%s", error.message);
    }
    library.reader = belfry_reader_new(engine, BELFRY_PATIENT);
    samples_serve(&library.script, library_take, &library);
    belfry_reader_free(library.reader);
    belfry_close(engine);
    return 0;
}
