#include "demo/demo.h"
#include "cli/options.h"
#include "cli/serve.h"
#include "cli/staging.h"

#include <stdio.h>

/* The program need not be installed, so the commands put its folder on the path. */
static char *quoted_program_folder(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program != NULL ? program : "build/belfry");
    return g_shell_quote(folder);
}

static void invite_and_wait(const struct server *server)
{
    g_autofree char *folder = quoted_program_folder();
    serve_announce(server);
    printf("\nOpen that address in a browser, or paste these into another terminal:\n\n"
           "  export PATH=%s:\"$PATH\" BELFRY_URL=%s\n"
           "  export BELFRY_ADMIN_KEY=%s\n"
           "  belfry inbox ada --limit 5\n"
           "  belfry publish 'Hello from the shell' --everyone\n"
           "  curl -s -H \"Authorization: Bearer $BELFRY_ADMIN_KEY\" "
           "\"$BELFRY_URL/v1/users/ada/counts\"\n"
           "\nCtrl-C stops the demo and deletes its data.\n",
           folder, server_url(server), server_credentials(server)->admin_key);
    (void)fflush(stdout);
    serve_await_signal();
}

static enum outcome run(const struct command *command, char **argv)
{
    const char *listen = NULL;
    const struct option options[] = {{"listen", OPTION_TEXT, &listen, "HOST:PORT",
                                      "A loopback address (" SERVER_DEFAULT_LISTEN
                                      "); port 0 picks a free one",
                                      SOURCE_ENVIRONMENT},
                                     {0}};
    options_parse(command, argv, options, 0, 0);

    serve_block_signals();
    belfry_error error;
    g_autoptr(GError) failure = NULL;
    g_autofree char *folder = g_dir_make_tmp("belfry-demo-XXXXXX", &failure);
    if (folder == NULL) {
        return command_finish(FAIL(&error, BELFRY_IO, "%s", failure->message), &error);
    }
    belfry_status status = demo_run(folder, listen, invite_and_wait, &error);
    staging_remove(folder);
    return command_finish(status, &error);
}

const struct command demo_command = {
    .name = "demo",
    .operands = "",
    .summary = "Try Belfry in a browser, with sample data",
    .details = "The demo has its own store and credentials, which it deletes when it stops.",
    .examples = "  belfry demo\n"
                "  belfry demo --listen 127.0.0.1:8080",
    .run = run,
};
