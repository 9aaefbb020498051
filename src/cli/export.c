#include "cli/backup.h"
#include "cli/progress.h"
#include "cli/staging.h"

#include <inttypes.h>
#include <sys/stat.h>

#define PART_COUNT 3

/* Indexed by belfry_part. */
static const char *const part_names[PART_COUNT] = {"users", "notifications", "marks"};

struct dump {
    struct remote *remote;
    uint64_t lines[PART_COUNT];

    /* The part being written. */
    belfry_part part;
    const char *path;
    FILE *file;
    struct json_document document;
    belfry_error failure; /* why the sink stopped */
};

static belfry_status write_line(struct dump *dump, struct slice line, belfry_error *error)
{
    TRY(staging_check_signals(error));
    if (dump->remote->tenant != NULL) {
        const struct json *object = json_parse(&dump->document, line, error);
        if (object == NULL) {
            return error->status;
        }
        if (!slice_equal(answer_text(object, "tenant"), slice_of(dump->remote->tenant))) {
            return BELFRY_OK;
        }
    }
    if (fwrite(line.data, 1, line.size, dump->file) != line.size || putc('\n', dump->file) == EOF) {
        return staging_fail(dump->path, error);
    }
    if (++dump->lines[dump->part] % 1024 == 0) {
        progress_show(-1, dump->lines[dump->part], part_names[dump->part]);
    }
    return BELFRY_OK;
}

static bool take_line(void *context, const char *line, size_t size)
{
    struct dump *dump = context;
    return write_line(dump, (struct slice){line, size}, &dump->failure) == BELFRY_OK;
}

static belfry_status write_part(struct dump *dump, belfry *engine, const char *folder,
                                belfry_error *error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.jsonl", folder, part_names[dump->part]);
    dump->path = path;
    dump->file = fopen(path, "wxe");
    if (dump->file == NULL) {
        return staging_fail(path, error);
    }
    belfry_status status = belfry_export(engine, dump->part, take_line, dump, error);
    if (dump->failure.status != BELFRY_OK) {
        *error = dump->failure;
    }
    return staging_close(dump->file, path, status, error);
}

/* All three parts come from one backup, so they agree and the server's writes never wait. */
static belfry_status fill(void *context, const char *folder, belfry_error *error)
{
    struct dump *dump = context;
    g_autofree char *store = g_build_filename(folder, "store", NULL);
    belfry *engine = NULL;
    if (mkdir(store, S_IRWXU) != 0) {
        return staging_fail(store, error);
    }
    TRY(backup_fill(&(struct backup){.remote = dump->remote}, store, error));
    TRY(belfry_open(&(belfry_options){.directory = store}, &engine, error));

    belfry_status status = BELFRY_OK;
    for (dump->part = 0; dump->part < PART_COUNT && status == BELFRY_OK; dump->part++) {
        status = write_part(dump, engine, folder, error);
    }
    belfry_close(engine);
    staging_remove(store);
    return status;
}

static enum outcome run(const struct command *command, char **argv)
{
    const char *const *operands = NULL;
    struct dump dump = {remote_parse(command, argv, (struct option[]){{0}}, 1, 1, &operands)};
    belfry_error error;
    belfry_status status = staging_build(operands[0], fill, &dump, &error);
    json_document_free(&dump.document);
    if (status == BELFRY_OK) {
        printf(dump.remote->json
                   ? "{\"users\":%" PRIu64 ",\"notifications\":%" PRIu64 ",\"marks\":%" PRIu64 "}\n"
                   : "Exported %" PRIu64 " users, %" PRIu64 " notifications and %" PRIu64
                     " marks.\n",
               dump.lines[BELFRY_PART_USERS], dump.lines[BELFRY_PART_NOTIFICATIONS],
               dump.lines[BELFRY_PART_MARKS]);
    }
    return command_finish(status, &error);
}

const struct command export_command = {
    .name = "export",
    .operands = "DEST",
    .summary = "Write everything as JSON Lines into a new folder",
    .details = "DEST gets users.jsonl, notifications.jsonl and marks.jsonl, all of one moment.\n"
               "Importing them in that order gives the same inboxes and flags. Without --tenant,\n"
               "they hold all tenants.",
    .examples = "  belfry export ./dump\n"
                "  belfry export ./acme --tenant acme",
    .run = run,
};
