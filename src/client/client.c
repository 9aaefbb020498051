#include "client/client.h"

#include "base/error.h"
#include "base/limits.h"

#include <curl/curl.h>

#define CONNECT_TIMEOUT_S 10L
#define SILENCE_TIMEOUT_S 300L /* well past the longest held poll */
#define RETRY_FIRST_MS 100
#define RETRY_LAST_MS 15000

struct client {
    CURL *curl;
    struct curl_slist *headers;
    char *url;
    char detail[CURL_ERROR_SIZE];

    /* The request in progress. Without a sink, or after a refusal, the body is kept. */
    client_sink sink;
    void *context;
    belfry_error *error;
    bool stopped; /* by us, with `error` filled */
    belfry_buffer body;
    struct json_document document;
};

static long http_status(const struct client *client)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static belfry_status take(struct client *client, struct slice bytes)
{
    if (client->sink != NULL && (bytes.size == 0 || http_status(client) == 200)) {
        return client->sink(client->context, bytes, client->error);
    }
    if (client->body.size + bytes.size > LIMIT_BODY_BYTES) {
        return FAIL(client->error, BELFRY_TOO_LARGE, "the answer is over %zu MiB: lower the limit",
                    LIMIT_BODY_BYTES / MIB);
    }
    buffer_append(&client->body, bytes);
    return BELFRY_OK;
}

static size_t on_bytes(char *data, size_t size, size_t count, void *context)
{
    struct client *client = context;
    client->stopped = take(client, (struct slice){data, size * count}) != BELFRY_OK;
    return client->stopped ? 0 : size * count;
}

static int on_tick(void *context, G_GNUC_UNUSED curl_off_t to_receive,
                   G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                   G_GNUC_UNUSED curl_off_t sent)
{
    struct client *client = context;
    client->stopped = client->stopped || take(client, SLICE("")) != BELFRY_OK;
    return client->stopped;
}

/* A proxy from the environment could not reach our loopback, and must not see the key for it. */
static bool is_loopback(const char *url)
{
    return g_regex_match_simple("^(https?://)?(localhost|127\\.[0-9.]+|\\[::1\\])([:/]|$)", url,
                                G_REGEX_CASELESS, 0);
}

struct client *client_new(const char *url, const char *admin_key, const char *ca_file)
{
    struct client *client = g_new0(struct client, 1);
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", admin_key, NULL);
    client->url = g_strndup(url, strlen(url) - (size_t)g_str_has_suffix(url, "/"));
    client->headers = curl_slist_append(NULL, g_strdelimit(authorization, "\r\n", ' '));
    client->headers = curl_slist_append(client->headers, "Content-Type: application/json");

    CURL *curl = client->curl = curl_easy_init();
    ASSERT(curl != NULL);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "belfry/" BELFRY_VERSION);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIB);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_TIMEOUT_S);
    if (is_loopback(url)) {
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
    if (ca_file != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    }
    return client;
}

void client_free(struct client *client)
{
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->headers);
    belfry_buffer_free(&client->body);
    json_document_free(&client->document);
    g_free(client->url);
    g_free(client);
}

static belfry_status status_named(struct slice code)
{
#define STATUS_ITEM(name, code) name,
    static const belfry_status statuses[] = {BELFRY_STATUSES(STATUS_ITEM)};
    for (size_t i = 1; i < G_N_ELEMENTS(statuses); i++) {
        if (slice_equal(code, slice_of(belfry_status_code(statuses[i])))) {
            return statuses[i];
        }
    }
    return BELFRY_INVALID;
}

static belfry_status explain_refusal(struct client *client, belfry_error *error)
{
    long status = http_status(client);
    const struct json *answer = json_parse(&client->document, buffer_slice(&client->body), error);
    const struct json *refusal = json_member(answer, "error");
    struct slice message = answer_text(refusal, "message");
    if (message.size == 0) {
        return FAIL(error, status >= 502 && status <= 504 ? BELFRY_UNAVAILABLE : BELFRY_IO,
                    "%s answered HTTP %ld%s", client->url, status,
                    status == 413 ? ": raise the proxy's limit on request bodies to 32 MiB" : "");
    }
    return FAIL(error, status_named(answer_text(refusal, "code")), "%s%.*s",
                status == 401 ? "the server refused the admin key: " : "", SLICE_ARGS(message));
}

static belfry_status perform(struct client *client, const char *method, const GString *route,
                             struct slice body, belfry_error *error)
{
    TRY(route_validate(route, error));
    g_autofree char *url = g_strconcat(client->url, route->str, NULL);
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
    if (body.size > 0) {
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, body.data);
    }
    client->body.size = 0;
    client->error = error;
    client->stopped = false;

    CURLcode code = curl_easy_perform(client->curl);
    if (client->stopped) {
        return error->status;
    }
    if (code != CURLE_OK) {
        bool lasting = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                       code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
        return FAIL(error, lasting ? BELFRY_INVALID : BELFRY_UNAVAILABLE,
                    "no whole answer from %s: %s", client->url,
                    client->detail[0] != '\0' ? client->detail : curl_easy_strerror(code));
    }
    return http_status(client) / 100 == 2 ? BELFRY_OK : explain_refusal(client, error);
}

belfry_status client_call(struct client *client, const char *method, const GString *route,
                          struct slice body, const struct json **answer, belfry_error *error)
{
    client->sink = NULL;
    TRY(perform(client, method, route, body, error));
    struct slice text = http_status(client) == 204 ? SLICE("{}") : buffer_slice(&client->body);
    const struct json *root = json_parse(&client->document, text, error);
    if (root == NULL || root->type != JSON_OBJECT) {
        return FAIL(error, BELFRY_IO, "%s does not answer as a Belfry server does", client->url);
    }
    if (answer != NULL) {
        *answer = root;
    }
    return BELFRY_OK;
}

belfry_status client_call_patiently(struct client *client, const char *method, const GString *route,
                                    struct slice body, const struct json **answer,
                                    belfry_error *error)
{
    /* For a request that is not sent, the loop would read the status of the previous one. */
    TRY(route_validate(route, error));
    for (gulong pause_ms = RETRY_FIRST_MS;; pause_ms *= 2) {
        belfry_status status = client_call(client, method, route, body, answer, error);
        if (status == BELFRY_OK || http_status(client) != 503 || pause_ms > RETRY_LAST_MS) {
            return status;
        }
        g_usleep(pause_ms * 1000);
    }
}

belfry_status client_download(struct client *client, const GString *route, client_sink sink,
                              void *context, belfry_error *error)
{
    client->sink = sink;
    client->context = context;
    return perform(client, "GET", route, SLICE(""), error);
}

const struct json *answer_array(const struct json *object, const char *name)
{
    static const struct json empty = {.type = JSON_ARRAY, .extent = 1};
    const struct json *value = json_member(object, name);
    return value != NULL && value->type == JSON_ARRAY ? value : &empty;
}

struct slice answer_text(const struct json *object, const char *name)
{
    const struct json *value = json_member(object, name);
    return value != NULL && value->type == JSON_STRING ? json_text(value) : SLICE("");
}

uint64_t answer_number(const struct json *object, const char *name)
{
    uint64_t number = 0;
    return json_unsigned(json_member(object, name), &number) ? number : 0;
}

bool answer_flag(const struct json *object, const char *name)
{
    const struct json *value = json_member(object, name);
    return value != NULL && value->type == JSON_TRUE;
}
