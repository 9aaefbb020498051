/*
 * Publishes a notification and prints a user's inbox, with no server:
 *
 *     cc embed.c $(pkg-config --cflags --libs belfry) -o embed && ./embed ./inbox
 */
#include <belfry.h>

#include <stdio.h>
#include <string.h>

static belfry_status greet(belfry_reader *reader, belfry_buffer *page, belfry_error *error)
{
    const char *body =
        "{\"key\": \"welcome\", \"to\": {\"users\": [\"ann\"]}, \"title\": \"Hello\"}";
    belfry_request publish = {.action = BELFRY_PUBLISH, .body = body, .body_size = strlen(body)};
    belfry_status status = belfry_write(reader, &publish, NULL, error);
    if (status != BELFRY_OK) {
        return status;
    }
    belfry_page_query unread = {.status = BELFRY_SHOW_UNREAD};
    return belfry_read_page(reader, (belfry_user){.id = "ann"}, &unread, page, error);
}

int main(int argc, char **argv)
{
    belfry_options options = {.directory = argc > 1 ? argv[1] : "inbox"};
    belfry *engine = NULL;
    belfry_buffer page = {0};
    belfry_error error;

    belfry_status status = belfry_open(&options, &engine, &error);
    if (status == BELFRY_OK) {
        belfry_reader *reader = belfry_reader_new(engine, BELFRY_PATIENT);
        status = greet(reader, &page, &error);
        belfry_reader_free(reader);
        belfry_close(engine);
    }
    if (status != BELFRY_OK) {
        (void)fprintf(stderr, "%s: %s\n", belfry_status_code(status), error.message);
        return 1;
    }
    printf("%.*s\n", (int)page.size, page.data);
    belfry_buffer_free(&page);
    return 0;
}
