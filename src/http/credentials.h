/* The admin key and the token secret: given, or made once and kept in the data folder. */
#ifndef HTTP_CREDENTIALS_H
#define HTTP_CREDENTIALS_H

#include "belfry.h"

#define CREDENTIAL_ADMIN_KEY_FILE "admin-key"
#define CREDENTIAL_TOKEN_SECRET_FILE "token-secret"

/* NULL where there is none. The old ones are accepted but never used to sign. */
struct credentials {
    const char *admin_key;
    const char *admin_key_old;
    const char *token_secret;
    const char *token_secret_old;
};

/* Returns the value of the variable NAME_FILE, or nullptr if it is unset or empty. */
const char *secret_get_path(const char *name);

/*
 * Reads a secret from the environment variable `name`, or from the file that NAME_FILE names,
 * without trailing whitespace. It is an error if both variables are non-empty. `value` is nullptr
 * if neither is set and "" if the secret is empty; the caller g_frees it.
 */
belfry_status secret_read_environment(const char *name, char **value, belfry_error *error);

/*
 * Reads BELFRY_ADMIN_KEY, BELFRY_TOKEN_SECRET and their _OLD forms with secret_read_environment.
 * An empty _OLD secret counts as unset. So does a _FILE variable that names the file that the
 * server is about to generate in `directory`. Call credentials_free afterwards, also after a
 * failure.
 */
belfry_status credentials_read_environment(const char *directory, struct credentials *credentials,
                                           belfry_error *error);
void credentials_free(struct credentials *credentials);

/* Refuses any that is too short, naming its variable. */
belfry_status credentials_check(const struct credentials *credentials, belfry_error *error);

/* Reads one of the files above, or gives BELFRY_NOT_FOUND. The caller g_frees `value`. */
belfry_status credential_read(const char *directory, const char *file, char **value,
                              belfry_error *error);

/* Fails if credential_ensure would, as far as that is known without writing. */
belfry_status credential_check_file(const char *directory, const char *file, belfry_error *error);

/* As credential_read, but a missing file is first created: random, durable, with mode 0600. */
belfry_status credential_ensure(const char *directory, const char *file, char **value,
                                belfry_error *error);

#endif
