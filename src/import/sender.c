/* Only one request is ever in flight, as the server gives ids in the order that they reach it. */
#include "import/sender.h"

#include "base/error.h"

#include <pthread.h>

#define BATCH_ITEMS 5000
#define BATCH_BYTES (2 * MIB) /* but for a single item that is larger */

struct sender {
    const struct kind *kind;
    struct delivery *delivery;
    struct batch gathered;

    /* The thread's while `busy`. */
    bool busy;
    pthread_t thread;
    struct batch in_flight;
    belfry_error error;
};

struct sender *sender_start(const struct kind *kind, struct delivery *delivery)
{
    struct sender *sender = g_new0(struct sender, 1);
    sender->kind = kind;
    sender->delivery = delivery;
    return sender;
}

bool sender_has_room(const struct sender *sender, const char *tenant, struct slice item)
{
    const struct batch *batch = &sender->gathered;
    return batch->items.count == 0 ||
           (batch->items.count < BATCH_ITEMS && batch->body.size + item.size <= BATCH_BYTES &&
            strcmp(batch->tenant, tenant) == 0);
}

void sender_add(struct sender *sender, const char *tenant, struct slice item, uint64_t line)
{
    struct batch *batch = &sender->gathered;
    if (batch->items.count == 0) {
        g_strlcpy(batch->tenant, tenant, sizeof batch->tenant);
        batch->body.size = 0;
        buffer_printf(&batch->body, "{\"%s\":[", sender->kind->name);
    }
    json_separate(&batch->body);
    buffer_append(&batch->body, item);
    VECTOR_PUSH(&batch->items, (struct batch_item){line, batch->body.size});
}

static void *send_in_flight(void *context)
{
    struct sender *sender = context;
    sender->error.status = sender->kind->send(sender->delivery, &sender->in_flight, &sender->error);
    return NULL;
}

static belfry_status await_in_flight(struct sender *sender)
{
    if (sender->busy) {
        pthread_join(sender->thread, NULL);
        sender->busy = false;
    }
    return sender->error.status;
}

bool sender_flush(struct sender *sender)
{
    if (await_in_flight(sender) != BELFRY_OK) {
        return false;
    }
    if (sender->gathered.items.count > 0) {
        struct batch spare = sender->in_flight;
        sender->in_flight = sender->gathered;
        sender->gathered = spare;
        sender->gathered.items.count = 0;
        buffer_append_text(&sender->in_flight.body, "]}");
        sender->busy = pthread_create(&sender->thread, NULL, send_in_flight, sender) == 0;
        ASSERT(sender->busy);
    }
    return true;
}

belfry_status sender_finish(struct sender *sender, belfry_error *error)
{
    belfry_status status = await_in_flight(sender);
    if (status != BELFRY_OK) {
        *error = sender->error;
    }
    belfry_buffer_free(&sender->gathered.body);
    belfry_buffer_free(&sender->in_flight.body);
    VECTOR_FREE(&sender->gathered.items);
    VECTOR_FREE(&sender->in_flight.items);
    g_free(sender);
    return status;
}
