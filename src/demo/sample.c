#include "demo/sample.h"

#include "base/error.h"
#include "import/import.h"

extern const char demo_users[], demo_uploads[], demo_marks[], demo_greetings[];
extern const size_t demo_users_size, demo_uploads_size, demo_marks_size, demo_greetings_size;

struct part {
    const char *kind;
    struct slice lines; /* plain or gzipped */
};

static void ignore_progress(G_GNUC_UNUSED double fraction, G_GNUC_UNUSED uint64_t rows)
{
}

static belfry_status load_part(struct client *client, const char *path, struct part part,
                               belfry_error *error)
{
    g_autoptr(GError) failure = NULL;
    if (!g_file_set_contents(path, part.lines.data, (gssize)part.lines.size, &failure)) {
        return FAIL(error, BELFRY_IO, "%s", failure->message);
    }
    const struct import_options options = {
        .kind = part.kind, .path = path, .client = client, .progress = ignore_progress};
    struct import_report report = {0};
    return import_run(&options, &report, error);
}

belfry_status sample_load(const struct server *server, const char *folder, belfry_error *error)
{
    /* The greetings follow the marks, and so are unread. */
    const struct part parts[] = {
        {"users", {demo_users, demo_users_size}},
        {"notifications", {demo_uploads, demo_uploads_size}},
        {"marks", {demo_marks, demo_marks_size}},
        {"notifications", {demo_greetings, demo_greetings_size}},
    };
    g_autofree char *path = g_build_filename(folder, "sample", NULL);
    struct client *client =
        client_new(server_url(server), server_credentials(server)->admin_key, NULL);
    belfry_status status = BELFRY_OK;
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && status == BELFRY_OK; i++) {
        status = load_part(client, path, parts[i], error);
    }
    client_free(client);
    return status;
}
