#include "cli/backup.h"

#include "base/limits.h"
#include "cli/progress.h"
#include "cli/staging.h"

#include <inttypes.h>

struct download {
    struct backup *backup;
    const char *path;
    FILE *file;
    uint64_t most_bytes; /* the size of the server's file, which the copy compacts */
};

static belfry_status write_bytes(void *context, struct slice bytes, belfry_error *error)
{
    struct download *download = context;
    TRY(staging_check_signals(error));
    if (fwrite(bytes.data, 1, bytes.size, download->file) != bytes.size) {
        return staging_fail(download->path, error);
    }
    uint64_t size_bytes = download->backup->size_bytes += bytes.size;
    progress_show((double)size_bytes / (double)MAX(download->most_bytes, 1), size_bytes / MIB,
                  "MiB");
    return BELFRY_OK;
}

static belfry_status download_store(struct backup *backup, const char *path, belfry_error *error)
{
    const struct json *stats = NULL;
    g_autoptr(GString) stats_route = ROUTE_NEW(NULL, "/v1/stats");
    g_autoptr(GString) route = ROUTE_NEW(NULL, "/v1/backup");
    TRY(remote_connect(backup->remote, error));
    TRY(client_call(backup->remote->client, "GET", stats_route, SLICE(""), &stats, error));

    struct download download = {backup, path, fopen(path, "wxe"),
                                answer_number(stats, "file_bytes")};
    if (download.file == NULL) {
        return staging_fail(path, error);
    }
    belfry_status status =
        client_download(backup->remote->client, route, write_bytes, &download, error);
    return staging_close(download.file, path, status, error);
}

static bool say_fault(G_GNUC_UNUSED void *context, const char *line, size_t size)
{
    command_say("%.*s", (int)size, line);
    return true;
}

/* Only the check can tell a copy that an HTTP/1.0 proxy has cut short. */
belfry_status backup_fill(void *context, const char *folder, belfry_error *error)
{
    struct backup *backup = context;
    g_autofree char *path = g_build_filename(folder, BELFRY_DATA_FILE, NULL);
    TRY(download_store(backup, path, error));
    if (!backup->unchecked && belfry_check(folder, say_fault, NULL, error) != BELFRY_OK) {
        return error_prefix(error, "the copy of the store fails its check: ");
    }
    return BELFRY_OK;
}

static enum outcome run(const struct command *command, char **argv)
{
    struct backup backup = {0};
    const struct option options[] = {
        {"no-check", OPTION_SWITCH, &backup.unchecked, NULL, "Keep the copy without verifying it"},
        {0}};
    const char *const *operands = NULL;
    backup.remote = remote_parse(command, argv, options, 1, 1, &operands);
    if (backup.remote->tenant != NULL) {
        return command_misused(command,
                               "a backup contains all tenants, so %s must not be set; "
                               "'belfry export --tenant' writes one tenant",
                               options_has_flag("tenant") ? "--tenant" : "BELFRY_TENANT");
    }

    belfry_error error;
    belfry_status status = staging_build(operands[0], backup_fill, &backup, &error);
    if (status == BELFRY_OK && backup.remote->json) {
        printf("{\"bytes\":%" PRIu64 "}\n", backup.size_bytes);
    } else if (status == BELFRY_OK) {
        g_autofree char *size = g_format_size_full(backup.size_bytes, G_FORMAT_SIZE_IEC_UNITS);
        printf("Backed up %s.\n", size);
    }
    return command_finish(status, &error);
}

const struct command backup_command = {
    .name = "backup",
    .operands = "DEST",
    .summary = "Copy a running server's store into a new folder",
    .details =
        "The copy is consistent, compacted and verified; 'belfry serve --data DEST' opens it.\n"
        "It does not hold the admin key or the token secret. It contains all tenants, so\n"
        "--tenant and BELFRY_TENANT are rejected.",
    .examples = "  belfry backup /var/backups/belfry-monday",
    .run = run,
};
