/* Every kind of write, made at random. */
#include "base/timestamp.h"
#include "model/model.h"

#include <inttypes.h>

/* Appends `'field':['u0','u3'],` for a prefix such as 'u'. */
static void add_names(GString *json, const char *field, char prefix, unsigned bits)
{
    g_string_append_printf(json, "'%s':[", field);
    for (int i = 0; bits >> i != 0; i++) {
        if ((bits >> i & 1) != 0) {
            g_string_append_printf(json, "'%c%d'%s", prefix, i, bits >> i > 1 ? "," : "");
        }
    }
    g_string_append(json, "],");
}

static void add_time(GString *json, const char *field, int64_t time_ms)
{
    belfry_buffer text = {0};
    timestamp_append(&text, time_ms);
    g_string_append_printf(json, "'%s':'%.*s',", field, SLICE_ARGS(buffer_slice(&text)));
    belfry_buffer_free(&text);
}

/* Ends an object or array, dropping the comma after its last member. */
static void end_with(GString *json, const char *ending)
{
    g_string_truncate(json, json->len - (json->str[json->len - 1] == ','));
    g_string_append(json, ending);
}

static belfry_status send_body(struct model *model, belfry_request request, GString *body)
{
    belfry_status status = fixture_try(model->fixture, request, "%s", body->str);
    g_string_free(body, TRUE);
    return status;
}

/* Appends a random rule, and returns for which sets of labels it holds. */
static uint32_t add_rule(struct model *model, GString *json, int depth)
{
    enum { ALL, ANY, NOT };
    int kind = depth < 2 ? pick(model, 6) : NOT + 1;
    uint32_t truth = kind == ALL ? UINT32_MAX : 0;
    if (kind > NOT) {
        int label = pick(model, LABELS);
        g_string_append_printf(json, "'l%d'", label);
        for (unsigned labels = 0; labels < 1 << LABELS; labels++) {
            truth |= (labels >> label & 1) << labels;
        }
        return truth;
    }
    g_string_append(json, kind == NOT ? "{'not':" : kind == ALL ? "{'all':[" : "{'any':[");
    for (int left = kind == NOT ? 1 : 1 + pick(model, 3); left > 0; left--) {
        uint32_t operand = add_rule(model, json, depth + 1);
        truth = kind == NOT ? ~operand : kind == ALL ? truth & operand : truth | operand;
        g_string_append_c(json, ',');
    }
    end_with(json, kind == NOT ? "}" : "]}");
    return truth;
}

static void freeze(const struct model *model, struct note *note)
{
    unsigned users = 0;
    for (int user = 0; user < USERS; user++) {
        const struct member *member = &model->members[note->tenant][user];
        bool selected =
            note->matched ? model_matches(note, member) : note->listed || member->registered;
        users |= (unsigned)selected << user;
    }
    note->users = (note->listed ? note->users & users : users) & ~note->except;
    note->listed = note->frozen = true;
    note->matched = false;
}

static void add_audience(struct model *model, GString *json, struct note *note)
{
    int form = pick(model, 7);
    note->listed = note->sent_users = form >= 4;
    note->matched = form >= 2 && form <= 4;
    g_string_append(json, form < 2 ? "'to':{'everyone':true," : "'to':{");
    if (note->listed) {
        note->users = note->users_sent = pick_bits(model, USERS);
        add_names(json, "users", 'u', note->users);
    }
    if (note->matched) {
        g_string_append(json, "'match':");
        note->truth = add_rule(model, json, 0);
        g_string_append_c(json, ',');
    }
    if (one_in(model, 4)) {
        note->except = pick_bits(model, USERS);
        add_names(json, "except", 'u', note->except);
    }
    if (one_in(model, 8)) {
        g_string_append(json, "'freeze':true");
        freeze(model, note);
    }
    end_with(json, "},");
}

/* Appends a notification, less its closing brace, and returns it as it would be stored. */
static struct note add_note(struct model *model, GString *json, int tenant, bool plain)
{
    int64_t now_ms = model->fixture->now_ms;
    struct note note = {model->notes.count + 1, tenant, true, now_ms, now_ms, NO_TIME};
    note.title = ++model->last_title;
    g_string_append_printf(json, "{'title':'%u',", note.title);
    if (plain) {
        g_string_append(json, "'to':{'everyone':true},");
    } else {
        add_audience(model, json, &note);
        add_names(json, "tags", 't', note.tags = pick_bits(model, TAGS));
    }
    if (one_in(model, 3)) {
        add_time(json, "time", note.time_ms = pick_time(model));
    }
    if (one_in(model, 10)) {
        add_time(json, "expires_at", note.expires_ms = now_ms + (pick(model, 20) - 2) * DAY_MS / 8);
        note.exists = note.expires_ms > now_ms;
    }
    return note;
}

static void publish_batch(struct model *model, int tenant)
{
    bool large = one_in(model, 12);
    int count = large ? 100 + pick(model, 400) : pick(model, 12);
    uint64_t id = model->notes.count;
    GString *json = g_string_new("{'notifications':[");
    for (int i = 0; i < count; i++) {
        struct note note = add_note(model, json, tenant, large && !one_in(model, 4));
        VECTOR_PUSH(&model->notes, note);
        end_with(json, "},");
    }
    end_with(json, "]}");
    belfry_status status =
        send_body(model, (belfry_request){BELFRY_PUBLISH_BATCH, tenant_name(tenant)}, json);
    const struct json *ids = json_member(fixture_expect(model->fixture, status), "ids");
    assert_int_equal(ids->size, count);
    JSON_EACH_ITEM (given, ids) {
        uint64_t number = 0;
        assert_true(json_unsigned(given, &number));
        assert_int_equal(number, ++id);
    }
}

static struct note *holder_of(struct model *model, const struct used_key *key)
{
    return key->id != 0 && model->notes.items[key->id - 1].exists ? &model->notes.items[key->id - 1]
                                                                  : NULL;
}

static void retry(struct model *model, int tenant, const struct used_key *key)
{
    belfry_status status = fixture_try(
        model->fixture, (belfry_request){BELFRY_PUBLISH, tenant_name(tenant)}, "%s", key->body);
    const struct json *answer = fixture_expect(model->fixture, status);
    assert_int_equal(member_number(answer, "id"), key->id);
    assert_int_equal(json_member(answer, "gone") != NULL, holder_of(model, key) == NULL);
}

static void publish_keyed(struct model *model, int tenant)
{
    int number = pick(model, KEYS);
    struct used_key *key = &model->keys[tenant][number];
    struct note *holder = holder_of(model, key);
    bool known =
        holder != NULL || (key->id != 0 && model->fixture->now_ms < key->published_ms + DAY_MS);
    bool replace = one_in(model, 3);
    if (known && one_in(model, 2)) {
        retry(model, tenant, key);
        return;
    }
    char name[8];
    g_snprintf(name, sizeof name, "k%d", number);
    GString *json = g_string_new(NULL);
    struct note note = add_note(model, json, tenant, false);
    g_string_append_printf(json, "'key':'%s'}", name);
    belfry_request request = {replace ? BELFRY_REPLACE : BELFRY_PUBLISH, tenant_name(tenant),
                              .key = name};
    belfry_status status = fixture_try(model->fixture, request, "%s", json->str);
    if (known && !replace) {
        assert_int_equal(status, BELFRY_CONFLICT);
        g_string_free(json, TRUE);
        return;
    }
    assert_int_equal(member_number(fixture_expect(model->fixture, status), "id"), note.id);
    if (holder != NULL) {
        model_remove(model, holder);
    }
    VECTOR_PUSH(&model->notes, note);
    g_free(key->body);
    *key = (struct used_key){note.id, model->fixture->now_ms, g_string_free(json, FALSE)};
}

void publish_something(struct model *model)
{
    int tenant = pick_who(model).tenant;
    if (one_in(model, 2)) {
        publish_keyed(model, tenant);
    } else {
        publish_batch(model, tenant);
    }
}

/* Mostly a recent one, and now and then one that was not given out. */
static uint64_t pick_id(struct model *model)
{
    int count = (int)model->notes.count;
    return (uint64_t)(count + 3 - pick(model, 3 + (one_in(model, 2) ? MIN(count, 30) : count)));
}

void amend_something(struct model *model)
{
    int tenant = pick_who(model).tenant;
    belfry_request request = {one_in(model, 2) ? BELFRY_EDIT : BELFRY_RETRACT, tenant_name(tenant),
                              .id = pick_id(model)};
    char name[8];
    if (one_in(model, 5)) {
        int number = pick(model, KEYS);
        g_snprintf(name, sizeof name, "k%d", number);
        request.key = name;
        request.id = model->keys[tenant][number].id;
    }
    struct note *note =
        request.id - 1 < model->notes.count ? &model->notes.items[request.id - 1] : NULL;
    belfry_status status =
        fixture_try(model->fixture, request, "{'title':'%u'}", ++model->last_title);
    if (note == NULL || !note->exists || note->tenant != tenant) {
        assert_int_equal(status, BELFRY_NOT_FOUND);
    } else if (request.action == BELFRY_RETRACT) {
        fixture_expect(model->fixture, status);
        model_remove(model, note);
    } else {
        const struct json *answer = fixture_expect(model->fixture, status);
        const struct json *users = json_member(json_member(answer, "to"), "users");
        note->title = model->last_title;
        assert_int_equal(item_title(answer), note->title);
        assert_int_equal(users != NULL, note->sent_users);
        assert_int_equal(users != NULL ? name_bits(users) : 0, note->users_sent);
    }
}

static void add_replacement(struct model *model, GString *json, struct member *member)
{
    member->registered = true;
    if (!one_in(model, 4)) {
        add_names(json, "labels", 'l', member->labels = (unsigned)pick(model, 1 << LABELS));
    }
    if (one_in(model, 4)) {
        add_time(json, "since", member->since_ms = pick_time(model));
    } else if (one_in(model, 2)) {
        g_string_append(json, "'since':null");
        member->since_ms = NO_TIME;
    }
}

void change_someone(struct model *model)
{
    static const belfry_action actions[] = {BELFRY_PUT_USER, BELFRY_PUT_USERS, BELFRY_PATCH_USER,
                                            BELFRY_PUT_MUTES};
    struct who who = pick_who(model);
    struct member *member = &model->members[who.tenant][who.user];
    struct member before = *member;
    belfry_request request = {actions[pick(model, 4)], tenant_name(who.tenant), user_of(who).id};
    GString *json = g_string_new("{");
    if (request.action == BELFRY_PUT_MUTES) {
        add_names(json, "muted", 't',
                  member->muted = one_in(model, 2) ? pick_bits(model, TAGS) : 0);
    } else if (request.action == BELFRY_PATCH_USER) {
        unsigned added = pick_bits(model, LABELS);
        unsigned removed = pick_bits(model, LABELS) & ~added;
        add_names(json, "add_labels", 'l', added);
        add_names(json, "remove_labels", 'l', removed);
        member->labels = (member->labels | added) & ~removed;
        member->registered = true;
    } else {
        if (request.action == BELFRY_PUT_USERS) {
            g_string_append_printf(json, "'users':[{'id':'%s',", request.user);
        }
        add_replacement(model, json, member);
    }
    end_with(json, request.action == BELFRY_PUT_USERS ? "}]}" : "}");
    fixture_expect(model->fixture, send_body(model, request, json));
    member->resets += before.registered != member->registered || before.labels != member->labels ||
                      before.muted != member->muted || before.since_ms != member->since_ms;
}

struct marking {
    struct who who;
    unsigned mask;
    unsigned value;
    unsigned tags;
};

static void add_set(struct model *model, GString *json, struct marking *marking, bool may_delete)
{
    static const char *const names[] = {"read", "seen", "archived", "deleted"};
    marking->mask = one_in(model, 3) ? 1U + (unsigned)pick(model, 7) : 1U << pick(model, 3);
    marking->value = one_in(model, 2) ? marking->mask : marking->mask & (unsigned)pick(model, 8);
    if (may_delete && one_in(model, 6)) {
        marking->mask |= DELETED;
        marking->value |= DELETED;
    }
    unsigned implied = (marking->value & READ) != 0 ? SEEN : 0;
    marking->value |= implied;
    g_string_append(json, "'set':{");
    for (int bit = 0; bit < 4; bit++) {
        if ((marking->mask >> bit & 1) != 0) {
            g_string_append_printf(json, "'%s':%s,", names[bit],
                                   (marking->value >> bit & 1) != 0 ? "true" : "false");
        }
    }
    end_with(json, "},");
    marking->mask |= implied;
}

static void mark_rows(struct model *model, const struct marking *marking, uint64_t first,
                      uint64_t last)
{
    for (uint64_t id = MAX(first, 1); id <= MIN(last, model->notes.count); id++) {
        struct note *note = &model->notes.items[id - 1];
        uint8_t *flags = &note->flags[marking->who.user];
        if (model_sees(model, note, marking->who) &&
            (marking->tags == 0 || (marking->tags & note->tags) != 0)) {
            *flags = (uint8_t)((*flags & ~marking->mask) | marking->value);
        }
    }
}

void mark_something(struct model *model)
{
    enum { ALL, THROUGH, RANGE, NEAR };
    struct marking marking = {pick_who(model),
                              .tags = one_in(model, 4) ? pick_bits(model, TAGS) : 0};
    int form = pick(model, 9);
    uint64_t a = pick_id(model);
    uint64_t b = form == NEAR ? a + (uint64_t)pick(model, 12) : pick_id(model);
    GString *json = g_string_new("{");
    add_set(model, json, &marking, form >= NEAR || (form != ALL && one_in(model, 10)));
    if (marking.tags != 0) {
        add_names(json, "tags", 't', marking.tags);
    }
    if (form <= THROUGH) {
        g_string_append_printf(json, "'through':%" PRIu64 ",'all':true}", a);
        if (form == ALL) {
            g_string_truncate(json, (gsize)(strstr(json->str, "'through'") - json->str));
            g_string_append(json, "'all':true}");
        }
        mark_rows(model, &marking, 1, form == ALL ? UINT64_MAX : a);
    } else if (form <= NEAR) {
        g_string_append_printf(json, "'range':[%" PRIu64 ",%" PRIu64 "]}", b, a);
        mark_rows(model, &marking, MIN(a, b), MAX(a, b));
    } else {
        g_string_append(json, "'ids':[");
        for (int left = pick(model, one_in(model, 10) ? 300 : 6); left > 0; left--) {
            g_string_append_printf(json, "%" PRIu64 ",", a = pick_id(model));
            mark_rows(model, &marking, a, a);
        }
        end_with(json, "]}");
    }
    /* Without an answer, the mark waits in the log for a later read to catch up with. */
    belfry_user user = user_of(marking.who);
    g_strdelimit(json->str, "'", '"');
    belfry_request request = {BELFRY_MARK, user.tenant, user.id, .body = json->str,
                              .body_size = json->len};
    struct fixture *fixture = model->fixture;
    belfry_buffer *answer = fixture_fresh(fixture);
    fixture_expect(fixture, belfry_write(fixture->reader, &request,
                                         one_in(model, 2) ? answer : NULL, &fixture->error));
    g_string_free(json, TRUE);
}

static void erase_user(struct model *model, struct who who)
{
    struct member *member = &model->members[who.tenant][who.user];
    unsigned bit = 1U << who.user;
    for (uint32_t i = 0; i < model->notes.count; i++) {
        struct note *note = &model->notes.items[i];
        if (note->tenant != who.tenant || !note->exists) {
            continue;
        }
        if (note->users_sent == bit || (note->frozen && note->users == bit)) {
            model_remove(model, note);
        }
        note->users &= ~bit;
        note->users_sent &= ~bit;
        note->flags[who.user] = 0;
    }
    *member = (struct member){.since_ms = NO_TIME, .resets = member->resets + 1};
}

void erase_something(struct model *model)
{
    struct who who = pick_who(model);
    bool whole = who.tenant != 0 && one_in(model, 2);
    belfry_request request = {whole ? BELFRY_ERASE_TENANT : BELFRY_ERASE_USER,
                              tenant_name(who.tenant), user_of(who).id};
    fixture_expect(model->fixture, fixture_try(model->fixture, request, " "));
    if (!whole) {
        erase_user(model, who);
        return;
    }
    for (uint32_t i = 0; i < model->notes.count; i++) {
        model->notes.items[i].exists &= model->notes.items[i].tenant != who.tenant;
    }
    for (who.user = 0; who.user < USERS; who.user++) {
        erase_user(model, who);
    }
    for (int key = 0; key < KEYS; key++) {
        model->keys[who.tenant][key].id = 0;
    }
}
