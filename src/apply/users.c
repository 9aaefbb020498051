/* Accounts and profiles. */
#include "apply/actions.h"
#include "apply/result.h"

void account_touch(struct writer *writer, struct slice name)
{
    struct user_key key;
    writer_note(writer, (struct change){CHANGE_TOUCH,
                                        .text = user_key_make(&key, writer->tenant_name, name)});
}

/* The account is encoded first, as its profile may point into the store. */
belfry_status account_store(struct writer *writer, struct slice name, struct account *account)
{
    struct key key;
    bool is_new = account->user == 0;
    if (is_new) {
        account->user = ++writer->ledger.last_user;
    }
    writer->head.size = 0;
    account_encode(&writer->head, account);
    if (is_new) {
        TRY(txn_put(&writer->txn, TABLE_NAMES, key_numbers(&key, writer->tenant, account->user),
                    name, SLICE("")));
    }
    return txn_put(&writer->txn, TABLE_USERS, key_named(&key, writer->tenant, name),
                   buffer_slice(&writer->head), SLICE(""));
}

belfry_status account_delete(struct writer *writer, uint64_t tenant, uint64_t user,
                             struct slice name)
{
    struct key key;
    TRY(txn_delete(&writer->txn, TABLE_USERS, key_named(&key, tenant, name)));
    return txn_delete(&writer->txn, TABLE_NAMES, key_numbers(&key, tenant, user));
}

belfry_status user_intern(struct writer *writer, struct slice name, uint64_t *user)
{
    struct account account;
    TRY(account_load(&writer->txn, writer->tenant, name, &account));
    if (account.user == 0) {
        account_touch(writer, name);
        TRY(account_store(writer, name, &account));
    }
    *user = account.user;
    return BELFRY_OK;
}

/* Adds and removes labels, and leaves the resulting set in `writer->text`. */
static belfry_status patch_labels(struct writer *writer, const struct user_edit *edit,
                                  struct slice *labels)
{
    name_vector *names = &writer->names;
    name_vector removed = {0};
    size_t count = 0;
    names->count = 0;
    names_split(*labels, names);
    names_split(edit->labels, names);
    names_make_set(names);
    names_split(edit->removed_labels, &removed);
    writer->text.size = 0;
    for (uint32_t i = 0; i < names->count; i++) {
        if (!names_have(&removed, names->items[i])) {
            names_append(&writer->text, names->items[i]);
            count++;
        }
    }
    VECTOR_FREE(&removed);
    *labels = buffer_slice(&writer->text);
    return count <= LIMIT_USER_LABELS
               ? BELFRY_OK
               : REFUSAL(writer, BELFRY_INVALID,
                         "add_labels would give the user %zu labels, over the limit of %d", count,
                         LIMIT_USER_LABELS);
}

static belfry_status edit_profile(struct writer *writer, const struct user_edit *edit,
                                  struct profile *profile)
{
    profile->registered |= (edit->fields & EDIT_REGISTER) != 0;
    if ((edit->fields & EDIT_SINCE) != 0) {
        profile->since_ms = edit->since_ms;
    }
    if ((edit->fields & EDIT_MUTED) != 0) {
        profile->muted = edit->muted;
    }
    if ((edit->fields & EDIT_LABELS) != 0) {
        profile->labels = edit->labels;
    } else if (edit->labels.size + edit->removed_labels.size > 0) {
        return patch_labels(writer, edit, &profile->labels);
    }
    return BELFRY_OK;
}

/*
 * Applies one edit, and records the resulting profile in `command` unless that is NULL. Only a
 * patch can be rejected, and it is alone in its command.
 */
static belfry_status apply_user_edit(struct writer *writer, belfry_command *command,
                                     const struct user_edit *edit)
{
    struct account account;
    TRY(account_load(&writer->txn, writer->tenant, edit->user, &account));
    struct profile before = account.profile;
    TRY(edit_profile(writer, edit, &account.profile));
    if (command != nullptr) {
        result_record_profile(command, &account.profile);
    }
    if (profile_equal(&before, &account.profile)) {
        return BELFRY_OK;
    }
    writer->tail.size = 0;
    profile_encode(&writer->tail, &before);
    struct change change = {CHANGE_PROFILE, .tenant = writer->tenant, .subject = account.user,
                            .text = buffer_slice(&writer->tail)};
    account.reset_at = writer->ledger.head + 1;
    TRY(tenant_ensure(writer));
    account_touch(writer, edit->user);
    TRY(account_store(writer, edit->user, &account));
    if (change.subject == 0) {
        writer->ledger.head++; /* a user who had no account has no flags to replay */
        return BELFRY_OK;
    }
    return writer_log(writer, &change);
}

belfry_status apply_user_edits(struct writer *writer, belfry_command *command,
                               const struct envelope *envelope)
{
    for (struct decoder entries = {envelope->entries}; entries.rest.size > 0;) {
        struct user_edit edit = user_edit_take(&entries);
        TRY(apply_user_edit(writer, envelope->action != BELFRY_PUT_USERS ? command : nullptr,
                            &edit));
    }
    return BELFRY_OK;
}
