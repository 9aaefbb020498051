#include "http/api/operations.h"
#include "http/reply.h"

/* The build embeds these. */
extern const char openapi_json[];
extern const size_t openapi_json_size;
extern const char belfry_js[];
extern const size_t belfry_js_size;

/* The socket opens only once the store has, and a cluster's node gets here only once caught up. */
void answer_health(struct exchange *exchange)
{
    if (belfry_health(exchange->service->engine, &exchange->error) != BELFRY_OK) {
        reply_error(exchange);
        return;
    }
    reply_send(exchange, MHD_HTTP_OK,
               response_new(SLICE("{\"status\":\"ok\"}"), TYPE_JSON, "no-store"));
}

void answer_openapi(struct exchange *exchange)
{
    reply_tagged(exchange, (struct slice){openapi_json, openapi_json_size}, TYPE_JSON, "no-cache");
}

void answer_browser_client(struct exchange *exchange)
{
    reply_tagged(exchange, (struct slice){belfry_js, belfry_js_size},
                 "text/javascript; charset=utf-8", "no-cache");
}
