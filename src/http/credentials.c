#include "http/credentials.h"

#include "base/error.h"
#include "http/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#define RANDOM_BYTES 32

static belfry_status check_size(const char *value, const char *name, belfry_error *error)
{
    if (value != NULL && strlen(value) < LEAST_CREDENTIAL_BYTES) {
        return FAIL(error, BELFRY_INVALID, "%s must be at least %d bytes long", name,
                    LEAST_CREDENTIAL_BYTES);
    }
    return BELFRY_OK;
}

const char *secret_get_path(const char *name)
{
    g_autofree char *variable = g_strconcat(name, "_FILE", nullptr);
    const char *path = g_getenv(variable);
    return path != nullptr && path[0] != '\0' ? path : nullptr;
}

belfry_status secret_read_environment(const char *name, char **value, belfry_error *error)
{
    const char *literal = g_getenv(name);
    const char *path = secret_get_path(name);
    if (path == nullptr) {
        *value = g_strdup(literal);
        return BELFRY_OK;
    }
    if (literal != nullptr && literal[0] != '\0') {
        return FAIL(error, BELFRY_INVALID, "%s and %s_FILE are both set; unset one", name, name);
    }
    g_autofree char *text = nullptr;
    g_autoptr(GError) failure = nullptr;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, &failure)) {
        return FAIL(error, BELFRY_IO, "%s_FILE: %s", name, failure->message);
    }
    if (strlen(text) != size) {
        return FAIL(error, BELFRY_INVALID, "%s_FILE: %s must not contain a NUL byte", name, path);
    }
    *value = g_strchomp(g_steal_pointer(&text));
    return BELFRY_OK;
}

static belfry_status read_credential(const char *name, bool is_optional, const char **value,
                                     belfry_error *error)
{
    g_autofree char *secret = nullptr;
    g_autofree char *source =
        g_strconcat(name, secret_get_path(name) != nullptr ? "_FILE's content" : "", nullptr);
    TRY(secret_read_environment(name, &secret, error));
    if (secret != nullptr && !(is_optional && secret[0] == '\0')) {
        TRY(check_size(secret, source, error));
        *value = g_steal_pointer(&secret);
    }
    return BELFRY_OK;
}

/* A shell may export BELFRY_ADMIN_KEY_FILE=DIR/admin-key for clients before the first start. */
static bool is_file_to_generate(const char *name, const char *directory, const char *file)
{
    const char *path = secret_get_path(name);
    if (path == nullptr || g_getenv(name) != nullptr || g_file_test(path, G_FILE_TEST_EXISTS)) {
        return false;
    }
    g_autofree char *absolute_directory = g_canonicalize_filename(directory, nullptr);
    g_autofree char *generated_path = g_canonicalize_filename(file, absolute_directory);
    g_autofree char *absolute_path = g_canonicalize_filename(path, nullptr);
    return strcmp(absolute_path, generated_path) == 0;
}

belfry_status credentials_read_environment(const char *directory, struct credentials *credentials,
                                           belfry_error *error)
{
    *credentials = (struct credentials){0};
    if (!is_file_to_generate("BELFRY_ADMIN_KEY", directory, CREDENTIAL_ADMIN_KEY_FILE)) {
        TRY(read_credential("BELFRY_ADMIN_KEY", false, &credentials->admin_key, error));
    }
    if (!is_file_to_generate("BELFRY_TOKEN_SECRET", directory, CREDENTIAL_TOKEN_SECRET_FILE)) {
        TRY(read_credential("BELFRY_TOKEN_SECRET", false, &credentials->token_secret, error));
    }
    TRY(read_credential("BELFRY_ADMIN_KEY_OLD", true, &credentials->admin_key_old, error));
    return read_credential("BELFRY_TOKEN_SECRET_OLD", true, &credentials->token_secret_old, error);
}

void credentials_free(struct credentials *credentials)
{
    g_free((char *)credentials->admin_key);
    g_free((char *)credentials->admin_key_old);
    g_free((char *)credentials->token_secret);
    g_free((char *)credentials->token_secret_old);
}

belfry_status credentials_check(const struct credentials *credentials, belfry_error *error)
{
    TRY(check_size(credentials->admin_key, "BELFRY_ADMIN_KEY", error));
    TRY(check_size(credentials->admin_key_old, "BELFRY_ADMIN_KEY_OLD", error));
    TRY(check_size(credentials->token_secret, "BELFRY_TOKEN_SECRET", error));
    return check_size(credentials->token_secret_old, "BELFRY_TOKEN_SECRET_OLD", error);
}

belfry_status credential_read(const char *directory, const char *file, char **value,
                              belfry_error *error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &text, NULL, &failure)) {
        belfry_status status = failure->code == G_FILE_ERROR_NOENT ? BELFRY_NOT_FOUND : BELFRY_IO;
        return FAIL(error, status, "%s", failure->message);
    }
    TRY(check_size(g_strchomp(text), path, error));
    *value = g_steal_pointer(&text);
    return BELFRY_OK;
}

belfry_status credential_check_file(const char *directory, const char *file, belfry_error *error)
{
    g_autofree char *value = nullptr;
    belfry_status status = credential_read(directory, file, &value, error);
    if (status != BELFRY_NOT_FOUND) {
        return status;
    }
    if (access(directory, W_OK) != 0 && errno != ENOENT) {
        return FAIL(error, BELFRY_IO, "cannot create %s in %s: %s", file, directory,
                    g_strerror(errno));
    }
    return BELFRY_OK;
}

static belfry_status sync_path(const char *path, belfry_error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    belfry_status status = BELFRY_OK;
    if (descriptor < 0 || fsync(descriptor) != 0) {
        status = FAIL(error, BELFRY_IO, "cannot sync %s: %s", path, g_strerror(errno));
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    return status;
}

static belfry_status credential_make(const char *directory, const char *file, belfry_error *error)
{
    unsigned char random[RANDOM_BYTES];
    char text[2 * RANDOM_BYTES + 1];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(text, sizeof text, random, sizeof random);

    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autoptr(GError) failure = NULL;
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    if (!g_file_set_contents_full(path, text, -1, flags, 0600, &failure)) {
        return FAIL(error, BELFRY_IO, "%s", failure->message);
    }
    /* GLib passes over a failure to sync the folder. */
    return sync_path(directory, error);
}

belfry_status credential_ensure(const char *directory, const char *file, char **value,
                                belfry_error *error)
{
    belfry_status status = credential_read(directory, file, value, error);
    if (status != BELFRY_NOT_FOUND) {
        return status;
    }
    TRY(credential_make(directory, file, error));
    return credential_read(directory, file, value, error);
}
