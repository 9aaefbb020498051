#include "demo/demo.h"

#include "base/error.h"
#include "demo/sample.h"

#include <string.h>

extern const char demo_html[], demo_css[], demo_js[];
extern const size_t demo_html_size, demo_css_size, demo_js_size;

static bool is_loopback(const char *listen)
{
    return listen == NULL || g_str_has_prefix(listen, "127.0.0.1:") ||
           g_str_has_prefix(listen, "[::1]:") || g_str_has_prefix(listen, "localhost:");
}

belfry_status demo_run(const char *folder, const char *listen, demo_host host, belfry_error *error)
{
    if (!is_loopback(listen)) {
        return FAIL(error, BELFRY_INVALID,
                    "the demo's page gives out its admin key, so it listens only on loopback, "
                    "such as 127.0.0.1:7474, not on %s",
                    listen);
    }
    g_autofree char *key = NULL;
    TRY(credential_ensure(folder, CREDENTIAL_ADMIN_KEY_FILE, &key, error));

    /* JSON without CORS, which no other site's page can read. */
    g_autofree char *settings = g_strdup_printf("{\"adminKey\":\"%s\"}", key);
    const struct server_page pages[] = {
        {"/", "text/html; charset=utf-8", demo_html, demo_html_size},
        {"/demo.css", "text/css; charset=utf-8", demo_css, demo_css_size},
        {"/demo.js", "text/javascript; charset=utf-8", demo_js, demo_js_size},
        {"/demo.json", "application/json", settings, strlen(settings)},
    };
    const struct server_options options = {
        .engine.directory = folder,
        .listen = listen,
        .pages = pages,
        .page_count = G_N_ELEMENTS(pages),
    };
    struct server *server = NULL;
    TRY(server_start(&options, &server, error));
    belfry_status status = sample_load(server, folder, error);
    if (status == BELFRY_OK) {
        host(server);
    }
    server_stop(server);
    return status;
}
