/*
 * The decoders of stored records, given bytes that no checksum has vetted. The first byte picks
 * the decoder. Whatever decodes is encoded again, and that encoding is stable.
 */
#include "fuzz/fuzz.h"
#include "store/change.h"

/* Each appends the encoding of what `record` holds, or returns false. */
typedef bool (*recoder)(struct txn *txn, const struct record *record, belfry_buffer *out);

static bool recode_header(struct txn *txn, const struct record *record, belfry_buffer *out)
{
    struct header header;
    if (header_decode(txn, record, &header) != BELFRY_OK) {
        return false;
    }
    header_encode(out, &header);
    return true;
}

static bool recode_change(struct txn *txn, const struct record *record, belfry_buffer *out)
{
    struct change change;
    belfry_buffer journal = {0};
    if (change_decode(txn, record, &change) != BELFRY_OK) {
        return false;
    }
    struct decoder ids = {change.mark.ids};
    for (uint64_t id = 0, before = 0; mark_next_id(&ids, &id); before = id) {
        ASSERT(id > before);
    }
    buffer_append(out, journal_append(&journal, &change));
    belfry_buffer_free(&journal);
    return true;
}

static bool recode_account(struct txn *txn, const struct record *record, belfry_buffer *out)
{
    struct account account;
    struct viewer viewer = {0};
    if (account_decode(txn, record, &account) != BELFRY_OK) {
        return false;
    }
    viewer_set(&viewer, &account.profile);
    ASSERT(profile_equal(&viewer.profile, &account.profile));
    viewer_free(&viewer);
    account_encode(out, &account);
    return true;
}

static bool recode_folded(struct txn *txn, const struct record *record, belfry_buffer *out)
{
    struct folded folded;
    if (folded_decode(txn, record, &folded) != BELFRY_OK) {
        return false;
    }
    folded_encode(out, &folded);
    return true;
}

static bool recode_key(struct txn *txn, const struct record *record, belfry_buffer *out)
{
    struct known_key known;
    if (known_key_decode(txn, record, &known) != BELFRY_OK) {
        return false;
    }
    known_key_encode(out, &known);
    return true;
}

static bool recode_audience(struct txn *txn G_GNUC_UNUSED, const struct record *record,
                            belfry_buffer *out)
{
    struct audience audience = {0};
    bool sound = audience_decode(record->head, &(struct header){.form = FORM_USERS}, &audience);
    for (uint32_t i = 0; sound && i < audience.except.count; i++) {
        for (uint32_t j = 0; j < audience.recipients.count; j++) {
            ASSERT(audience.recipients.items[j] != audience.except.items[i]);
        }
    }
    audience_encode(out, &audience);
    audience_free(&audience);
    return sound;
}

static bool recode_runs(struct txn *txn G_GNUC_UNUSED, const struct record *record,
                        belfry_buffer *out)
{
    struct buckets runs = {0};
    bool sound = runs_decode(record->head, &runs);
    if (sound) {
        ASSERT(runs_at(&runs, ID_END) == 0);
        runs_encode(out, &runs);
    }
    buckets_free(&runs);
    return sound;
}

static bool recode(recoder recoder_of_kind, struct slice head, belfry_buffer *out)
{
    struct key key;
    belfry_error error;
    struct record record = {true, TABLE_HEADERS, key_number(&key, 1), head};
    return recoder_of_kind(&(struct txn){.error = &error}, &record, out);
}

static void run(struct slice input)
{
    static const recoder recoders[] = {recode_header, recode_change, recode_account,
                                       recode_folded, recode_key,    recode_audience,
                                       recode_runs};
    struct decoder in = {input};
    recoder chosen = recoders[take_varint(&in) % G_N_ELEMENTS(recoders)];
    belfry_buffer first = {0};
    belfry_buffer second = {0};
    if (recode(chosen, in.rest, &first)) {
        ASSERT(first.size <= in.rest.size);
        ASSERT(recode(chosen, buffer_slice(&first), &second));
        ASSERT(slice_equal(buffer_slice(&first), buffer_slice(&second)));
    }
    belfry_buffer_free(&first);
    belfry_buffer_free(&second);
}

static const char *const seeds[] = {"`00`01`01`02`00`81`80`7f`01`00`04`01a`01b",
                                    "`01`02`07`01`00`01`81`7f`03`05`00",
                                    "`01`03`01`02`01`03`03`02`01a`03`01`02`03",
                                    "`01`03`01`02`00`04`04`00`01`7f",
                                    "`01`04`01`02`00`01`00`02`01x`00",
                                    "`02`05`09`01`00`04`01x`01y`02`01a",
                                    "`03`09`02`13`20`00",
                                    "`04`07`ff`ff`03`81`01",
                                    "`05`02`01`02`01`02`01`03",
                                    "`06`13`20`18`a0`01",
                                    NULL};

const struct target record_target = {"record", run, seeds, 50000};
