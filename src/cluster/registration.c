/* The nodes of a cluster must agree on their secrets, and on the settings that change results. */
#include "cluster/node.h"
#include "cluster/schema.h"

#include <sodium.h>
#include <unistd.h>

/* Salted, so that the hash says nothing of the same secret elsewhere. */
static void append_fingerprint(belfry_buffer *text, uint64_t cluster_id, const char *secret)
{
    unsigned char salt[crypto_generichash_KEYBYTES_MIN] = {0};
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char hex[2 * sizeof hash + 1];
    write_be64((char *)salt, cluster_id);
    crypto_generichash(hash, sizeof hash, (const unsigned char *)secret, strlen(secret), salt,
                       sizeof salt);
    buffer_append_text(text, sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}

static belfry_buffer fingerprints(uint64_t cluster_id, struct cluster_secret secret)
{
    belfry_buffer text = {0};
    append_fingerprint(&text, cluster_id, secret.current);
    if (secret.old != NULL) {
        buffer_append_byte(&text, ',');
        append_fingerprint(&text, cluster_id, secret.old);
    }
    return text;
}

/* What a node registers, and the setting that conflicted in the last attempt. */
struct registration {
    struct retention retention;
    belfry_buffer admin_keys;
    belfry_buffer token_secrets;
    char conflicting_setting[32]; /* or empty */
};

static belfry_status report_conflict(const char *setting, const char *source,
                                     const char *other_node, belfry_error *error)
{
    if (strcmp(source, "running") == 0) {
        return FAIL(
            error, BELFRY_CONFLICT,
            "%s differs from that of a running node (%s): all nodes of a cluster need the same",
            setting, other_node);
    }
    g_autofree char *cause =
        strcmp(source, "rejected") == 0
            ? g_strdup(
                  "differs from that of the cluster's last nodes, and was rejected while they ran")
            : g_strdup_printf(
                  "differs from that of a node that did not stop cleanly and may reconnect (%s)",
                  other_node);
    return FAIL(error, BELFRY_CONFLICT,
                "%s %s: correct it, or to change it for the whole cluster, %srun "
                "'SELECT belfry.forget_nodes()' in the database",
                setting, cause,
                g_str_has_prefix(setting, "--") ? "start once with --confirm-retention or " : "");
}

static belfry_status call_register_node(struct node *node, struct registration *registration,
                                        bool dry_run, belfry_error *error)
{
    enum { COLUMN_ID, COLUMN_SETTING, COLUMN_SOURCE, COLUMN_OTHER_NODE };
    struct link *link = &node->link;
    g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
    g_autofree char *name = g_strdup_printf("process %d on %s", (int)getpid(), host);
    bool is_confirmed = node->registration_id == 0 && node->engine->options.confirm_retention;
    TRY(LINK_RUN(link, error,
                 "SELECT * FROM belfry.register_node($1, $2, $3, string_to_array($4, ','),"
                 " string_to_array($5, ','), $6, $7::bigint <> 0, $8::bigint <> 0)",
                 slice_of(name), BIGINT(registration->retention.max_age_ms),
                 BIGINT(registration->retention.max_count), buffer_slice(&registration->admin_keys),
                 buffer_slice(&registration->token_secrets), BIGINT(node->registration_id),
                 BIGINT(is_confirmed), BIGINT(dry_run)));
    struct slice setting = result_bytes(link->result, 0, COLUMN_SETTING);
    if (setting.size > 0) {
        g_strlcpy(registration->conflicting_setting, setting.data,
                  sizeof registration->conflicting_setting);
        return report_conflict(setting.data, result_bytes(link->result, 0, COLUMN_SOURCE).data,
                               result_bytes(link->result, 0, COLUMN_OTHER_NODE).data, error);
    }
    node->registration_id = result_number(link->result, 0, COLUMN_ID);
    return BELFRY_OK;
}

/* An upgrade is committed only with a registration, so a rejected node changes nothing. */
static belfry_status try_register(struct node *node, struct registration *registration,
                                  bool dry_run, belfry_error *error)
{
    struct link *link = &node->link;
    bool is_in_transaction = false;
    registration->conflicting_setting[0] = '\0';
    TRY(schema_begin_upgrade(link, &is_in_transaction, error));
    belfry_status status = call_register_node(node, registration, dry_run, error);
    bool is_registered = status == BELFRY_OK && !dry_run;
    if (is_in_transaction && link_is_open(link)) {
        TRY(link_script(link, is_registered ? "COMMIT" : "ROLLBACK", error));
    }
    return is_registered ? link_script(link, "LISTEN belfry", error) : status;
}

/* A failure is ignored: the node is rejected anyway, and its next attempt records that again. */
static void record_rejection(struct link *link, const struct registration *registration)
{
    (void)LINK_RUN(
        link, &(belfry_error){},
        "SELECT belfry.record_rejection($1, $2, $3, string_to_array($4, ','),"
        " string_to_array($5, ','))",
        slice_of(registration->conflicting_setting), BIGINT(registration->retention.max_age_ms),
        BIGINT(registration->retention.max_count), buffer_slice(&registration->admin_keys),
        buffer_slice(&registration->token_secrets));
}

belfry_status node_register(struct node *node, bool dry_run, belfry_error *error)
{
    struct registration registration = {
        .retention = node->engine->retention_guard.retention,
        .admin_keys = fingerprints(node->cluster_id, node->options.admin_key),
        .token_secrets = fingerprints(node->cluster_id, node->options.token_secret)};
    int64_t deadline_ms = monotonic_ms() + REGISTER_RETRY_MS;
    belfry_status status = try_register(node, &registration, dry_run, error);
    while (status == BELFRY_CONFLICT && monotonic_ms() < deadline_ms) {
        g_usleep(RECONNECT_MS * G_TIME_SPAN_MILLISECOND);
        status = try_register(node, &registration, dry_run, error);
    }
    if (registration.conflicting_setting[0] != '\0') {
        record_rejection(&node->link, &registration);
    }
    if (status != BELFRY_OK) {
        link_close(&node->link);
    }
    belfry_buffer_free(&registration.admin_keys);
    belfry_buffer_free(&registration.token_secrets);
    return status;
}

void node_unregister(struct node *node)
{
    belfry_error error;
    if (node->registration_id != 0 && link_is_open(&node->link) &&
        LINK_RUN(&node->link, &error, "SELECT belfry.unregister_node($1)",
                 BIGINT(node->registration_id)) != BELFRY_OK) {
        engine_report(node->engine, "unregistering the node", &error);
    }
}
