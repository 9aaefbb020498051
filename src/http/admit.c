#include "http/admit.h"

#include "http/reply.h"
#include "http/secret.h"

static void find_route(struct exchange *exchange, const char *path, const char *method)
{
    const struct service *service = exchange->service;
    const struct route *end = service->routes + service->route_count;
    const struct route *route = service->routes;
    while (route != end && !path_matches(route->pattern, path)) {
        route++;
    }
    if (route == end) {
        return;
    }
    exchange->resource = route;
    for (; route < end && strcmp(route->pattern, exchange->resource->pattern) == 0; route++) {
        if (strcmp(route->method, method) == 0) {
            exchange->route = route;
            return;
        }
    }
}

static void answer_page(struct exchange *exchange)
{
    const struct server_page *page = exchange->page;
    reply_send(
        exchange, MHD_HTTP_OK,
        response_new((struct slice){page->data, page->size}, page->content_type, "no-store"));
}

static belfry_status reject_unknown_route(struct exchange *exchange)
{
    return FAIL(&exchange->error, BELFRY_NOT_FOUND, "no such route; %s/openapi.json lists them",
                exchange->service->base_path);
}

static belfry_status admit_unrouted(struct exchange *exchange, const char *path, const char *method)
{
    const struct server_options *options = &exchange->service->options;
    if (exchange->resource != NULL) {
        exchange->next = reply_preflight;
        return exchange->resource->access != ACCESS_ADMIN && strcmp(method, "OPTIONS") == 0
                   ? BELFRY_OK
                   : REFUSE(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "%s does not take %.16s",
                            exchange->resource->pattern, exchange->method);
    }
    for (size_t i = 0; i < options->page_count; i++) {
        if (strcmp(options->pages[i].path, path) == 0 && strcmp(method, "GET") == 0) {
            exchange->page = &options->pages[i];
            exchange->next = answer_page;
            return BELFRY_OK;
        }
    }
    return reject_unknown_route(exchange);
}

static bool is_key(struct slice given, const char *key)
{
    return key != NULL && secret_equal(slice_of(key), given);
}

static belfry_status verify_token(struct exchange *exchange, struct slice token,
                                  struct token_claims *claims)
{
    int64_t now_ms = g_get_real_time() / G_TIME_SPAN_MILLISECOND;
    if (token_cache_verify(exchange->shard->tokens, token, claims, &exchange->error) != BELFRY_OK ||
        token_check_time(claims, now_ms, &exchange->error) != BELFRY_OK) {
        exchange->refusal = MHD_HTTP_UNAUTHORIZED;
        return BELFRY_INVALID;
    }
    if (exchange->route->access == ACCESS_ADMIN) {
        return REFUSE(exchange, MHD_HTTP_FORBIDDEN, "this route needs the admin key");
    }
    exchange->by_user = true;
    exchange->token_expires_ms = claims->expires_ms;
    return BELFRY_OK;
}

static belfry_status authenticate(struct exchange *exchange, struct token_claims *claims)
{
    static const char scheme[] = "Bearer ";
    const struct credentials *credentials = &exchange->service->options.credentials;
    const char *header = exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    const char *token = exchange->query.values[PARAMETER_TOKEN];
    if (header != NULL && g_ascii_strncasecmp(header, scheme, strlen(scheme)) == 0) {
        header += strlen(scheme);
        struct slice given = slice_of(header + strspn(header, " "));
        if (token != nullptr && !secret_equal(slice_of(token), given)) {
            return FAIL(&exchange->error, BELFRY_INVALID,
                        "the token parameter and the Authorization header differ; send only one");
        }
        exchange->by_admin =
            is_key(given, credentials->admin_key) || is_key(given, credentials->admin_key_old);
        return exchange->by_admin ? BELFRY_OK : verify_token(exchange, given, claims);
    }
    if (token != NULL) {
        return verify_token(exchange, slice_of(token), claims);
    }
    return REFUSE(exchange, MHD_HTTP_UNAUTHORIZED,
                  "send the admin key or a user token as Authorization: Bearer");
}

/* The tenant's name must outlive `claims`, so the exchange gets a copy. */
static belfry_status authorize(struct exchange *exchange, const struct token_claims *claims)
{
    belfry_user *user = &exchange->user;
    if (strcmp(user->id, claims->user) != 0) {
        return REFUSE(exchange, MHD_HTTP_FORBIDDEN, "the token is for another user");
    }
    if (user->tenant != NULL && strcmp(user->tenant, claims->tenant) != 0) {
        return REFUSE(exchange, MHD_HTTP_FORBIDDEN, "the token is for another tenant");
    }
    if (user->tenant == NULL && claims->tenant[0] != '\0') {
        user->tenant = exchange->token_tenant = g_strdup(claims->tenant);
    }
    return BELFRY_OK;
}

static belfry_status find_user(struct exchange *exchange)
{
    const char *in_path = exchange->path.tenant;
    const char *in_query = exchange->query.values[PARAMETER_TENANT];
    if (in_path != NULL && in_query != NULL && strcmp(in_path, in_query) != 0) {
        return FAIL(&exchange->error, BELFRY_INVALID, "the path and the query differ in tenant");
    }
    exchange->user = (belfry_user){in_path != NULL ? in_path : in_query, exchange->path.user};
    return BELFRY_OK;
}

belfry_status admit(struct exchange *exchange)
{
    char *query = exchange->target;
    char *path = path_strip_base(exchange->service->base_path, strsep(&query, "?"));
    if (path == nullptr) {
        return reject_unknown_route(exchange);
    }
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    find_route(exchange, path, method);
    const struct route *route = exchange->route;
    if (route == NULL) {
        return admit_unrouted(exchange, path, method);
    }
    struct token_claims claims = {0};
    belfry_status parsed =
        query != NULL && !route->ignores_query
            ? query_parse(query, route->parameters, &exchange->query, &exchange->error)
            : BELFRY_OK;
    if (route->access != ACCESS_ANYONE) {
        TRY(authenticate(exchange, &claims));
    }
    TRY(parsed);
    TRY(path_parse(route->pattern, path, &exchange->path, &exchange->error));
    TRY(find_user(exchange));
    return exchange->by_user ? authorize(exchange, &claims) : BELFRY_OK;
}
