#include "query/answers.h"

#include "base/json.h"
#include "query/bookmark.h"

#include <inttypes.h>

#define BYTES_PER_STEP 16

#define ENDING(read, seen, archived)                                                               \
    {",\"read\":" #read ",\"seen\":" #seen ",\"archived\":" #archived "}",                         \
     sizeof(",\"read\":" #read ",\"seen\":" #seen ",\"archived\":" #archived "}") - 1}

static const struct slice endings[FLAG_STATES] = {
    ENDING(false, false, false), ENDING(true, false, false), ENDING(false, true, false),
    ENDING(true, true, false),   ENDING(false, false, true), ENDING(true, false, true),
    ENDING(false, true, true),   ENDING(true, true, true)};

belfry_status visit_append_item(const struct visit *visit, uint64_t id)
{
    struct slice payload;
    unsigned flags = runs_at(&visit->inbox->flags.shown, id);
    ASSERT(flags < FLAG_STATES);
    TRY(reader_payload(visit->reader, id, &payload));
    TRY(reader_spend(visit->reader, STEPS_PER_RECORD + payload.size / BYTES_PER_STEP));
    buffer_append(visit->answer, payload);
    buffer_append(visit->answer, endings[flags]);
    return BELFRY_OK;
}

uint64_t visit_get_cursor_stamp(const struct visit *visit, uint64_t change)
{
    return index_stamp(visit->reader->index, change) ^ visit->inbox->overdue_hash;
}

void visit_cursor(const struct visit *visit, uint64_t change, char cursor[BELFRY_CURSOR_SIZE])
{
    struct pair pair = {(int64_t)visit_get_cursor_stamp(visit, change), change};
    bookmark_format(BOOKMARK_CURSOR, pair, cursor);
}

belfry_status visit_append_counts(const struct visit *visit, void *unused)
{
    (void)unused;
    TRY(inbox_count(visit->reader, visit->inbox));
    buffer_append(visit->answer, tallies_json(&visit->inbox->derived.tallies));
    return BELFRY_OK;
}

static belfry_status append_mutes(const struct visit *visit, void *)
{
    profile_append_mutes_json(visit->answer, &visit->inbox->scope.viewer.profile);
    return BELFRY_OK;
}

/* The size of the record that the user's marks fold into. With no flags set, there is none. */
static belfry_status measure_flags(const struct visit *visit, size_t *bytes)
{
    size_t start = visit->answer->size;
    TRY(inbox_fold(visit->reader, visit->inbox, visit->answer));
    *bytes = flags_are_empty(&visit->inbox->flags) ? 0 : visit->answer->size - start;
    visit->answer->size = start;
    return BELFRY_OK;
}

belfry_status visit_append_user(const struct visit *visit, void *written_profile)
{
    const struct profile *profile =
        written_profile != nullptr ? written_profile : &visit->inbox->scope.viewer.profile;
    size_t state_bytes = 0;
    TRY(measure_flags(visit, &state_bytes));
    buffer_append_text(visit->answer, "{\"id\":");
    json_append_string(visit->answer, visit->user);
    buffer_append_byte(visit->answer, ',');
    profile_append_json(visit->answer, profile);
    buffer_printf(visit->answer, ",\"registered\":%s,\"state_bytes\":%zu}",
                  profile->registered ? "true" : "false", state_bytes);
    return BELFRY_OK;
}

belfry_status visit_judge(const struct visit *visit, uint64_t id, enum verdict *verdict)
{
    struct header header;
    TRY(reader_judge(visit->reader, &visit->inbox->scope, id, &header, verdict));
    if (*verdict == VERDICT_VISIBLE && runs_at(&visit->inbox->flags.shown, id) == FLAG_DELETED) {
        *verdict = VERDICT_DELETED;
    }
    return BELFRY_OK;
}

static belfry_status answer_visible_item(const struct visit *visit, void *context)
{
    uint64_t id = *(const uint64_t *)context;
    enum verdict verdict = VERDICT_GONE;
    TRY(visit_judge(visit, id, &verdict));
    return verdict == VERDICT_VISIBLE ? visit_append_item(visit, id)
                                      : FAIL(visit->reader->error, BELFRY_NOT_FOUND,
                                             "this inbox has no item with id %" PRIu64, id);
}

static belfry_status answer_verdict(const struct visit *visit, void *id)
{
    static const char *const reasons[][2] = {
        [VERDICT_VISIBLE] = {"visible", "The user is in its audience, and nothing hides it."},
        [VERDICT_GONE] = {"gone", "This tenant has no such notification, or no longer."},
        [VERDICT_EXCEPTED] = {"excepted", "Its audience's except list names the user."},
        [VERDICT_NOT_LISTED] = {"not_listed", "It went to a list of users that lacks this one."},
        [VERDICT_NOT_REGISTERED] = {"not_registered", "A match reaches only registered users."},
        [VERDICT_LABELS] = {"labels", "The user's labels do not satisfy its match rule."},
        [VERDICT_MUTED] = {"muted", "The user has muted one of its tags."},
        [VERDICT_BEFORE_SINCE] = {"before_since", "Its time is before the user's since."},
        [VERDICT_DELETED] = {"deleted", "The user has deleted it."}};
    enum verdict verdict = VERDICT_GONE;
    TRY(visit_judge(visit, *(const uint64_t *)id, &verdict));
    buffer_printf(visit->answer, "{\"visible\":%s,\"reason\":\"%s\",\"message\":\"%s\"}",
                  verdict == VERDICT_VISIBLE ? "true" : "false", reasons[verdict][0],
                  reasons[verdict][1]);
    return BELFRY_OK;
}

belfry_status belfry_read_item(belfry_reader *reader, belfry_user user, uint64_t id,
                               belfry_buffer *answer, belfry_error *error)
{
    return reader_visit_user(reader, user, answer_visible_item, &id, answer, error);
}

belfry_status belfry_explain(belfry_reader *reader, belfry_user user, uint64_t id,
                             belfry_buffer *answer, belfry_error *error)
{
    return reader_visit_user(reader, user, answer_verdict, &id, answer, error);
}

belfry_status belfry_read_counts(belfry_reader *reader, belfry_user user, belfry_buffer *answer,
                                 belfry_error *error)
{
    return reader_visit_user(reader, user, visit_append_counts, NULL, answer, error);
}

belfry_status belfry_read_mutes(belfry_reader *reader, belfry_user user, belfry_buffer *answer,
                                belfry_error *error)
{
    return reader_visit_user(reader, user, append_mutes, NULL, answer, error);
}

belfry_status belfry_read_user(belfry_reader *reader, belfry_user user, belfry_buffer *answer,
                               belfry_error *error)
{
    return reader_visit_user(reader, user, visit_append_user, NULL, answer, error);
}

static belfry_status judge_share(const struct visit *visit, void *unused)
{
    const struct person *person = visit->inbox->scope.person;
    (void)unused;
    return person == NULL || person->bulk_bytes < LIMIT_USER_BULK_BYTES
               ? BELFRY_OK
               : FAIL(visit->reader->error, BELFRY_OVERLOADED,
                      "this user's large marks and mutes are at their limit of %zu MiB of the "
                      "change log: send smaller marks, or wait for the log to move on",
                      LIMIT_USER_BULK_BYTES / MIB);
}

/* A change of mutes logs the profile before it, however small the request. */
belfry_status belfry_check_share(belfry_reader *reader, const belfry_request *request,
                                 belfry_error *error)
{
    if (request->action != BELFRY_PUT_MUTES && request->body_size <= BULKY_CHANGE_BYTES) {
        return BELFRY_OK;
    }
    return reader_visit_user(reader, (belfry_user){request->tenant, request->user}, judge_share,
                             NULL, &(belfry_buffer){0}, error);
}
