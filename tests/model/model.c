#include "model/model.h"

unsigned pick_bits(struct model *model, int count)
{
    unsigned bits = (unsigned)pick(model, 1 << count);
    return one_in(model, 3) ? bits : bits & (unsigned)pick(model, 1 << count);
}

struct who pick_who(struct model *model)
{
    return (struct who){one_in(model, 5), pick(model, USERS)};
}

int64_t pick_time(struct model *model)
{
    return FIXTURE_START_MS + (pick(model, 200) - 150) * (DAY_MS / 10);
}

const char *tenant_name(int tenant)
{
    return tenant == 0 ? NULL : "acme";
}

const char *tag_name(int tag)
{
    static const char *const names[TAGS] = {"t0", "t1", "t2", "t3"};
    return names[tag];
}

belfry_user user_of(struct who who)
{
    static const char *const names[USERS] = {"u0", "u1", "u2", "u3", "u4", "u5"};
    return (belfry_user){tenant_name(who.tenant), names[who.user]};
}

bool model_matches(const struct note *note, const struct member *member)
{
    return member->registered && (note->truth >> member->labels & 1) != 0;
}

static bool reaches(const struct model *model, const struct note *note, struct who who)
{
    const struct member *member = &model->members[who.tenant][who.user];
    return note->exists && note->tenant == who.tenant && (note->except >> who.user & 1) == 0 &&
           (!note->listed || (note->users >> who.user & 1) != 0) &&
           (!note->matched || model_matches(note, member)) && (note->tags & member->muted) == 0 &&
           note->time_ms >= member->since_ms;
}

bool model_sees(const struct model *model, const struct note *note, struct who who)
{
    return reaches(model, note, who) && (note->flags[who.user] & DELETED) == 0;
}

void model_remove(struct model *model, struct note *note)
{
    for (int user = 0; user < USERS; user++) {
        note->seen_last_by |= (unsigned)reaches(model, note, (struct who){note->tenant, user})
                              << user;
    }
    note->exists = false;
}

void model_retain(struct model *model)
{
    const belfry_options *options = &model->fixture->options;
    int64_t now_ms = model->fixture->now_ms;
    uint64_t kept = 0;
    for (uint32_t i = model->notes.count; i > 0; i--) {
        struct note *note = &model->notes.items[i - 1];
        if (note->exists &&
            ((note->expires_ms != NO_TIME && note->expires_ms <= now_ms) ||
             (options->max_age_ms > 0 && note->arrived_ms + options->max_age_ms <= now_ms) ||
             (options->max_count > 0 && kept == options->max_count))) {
            model_remove(model, note);
        }
        kept += note->exists;
    }
}

unsigned item_flags(const struct json *item)
{
    return (member_flag(item, "read") ? READ : 0) | (member_flag(item, "seen") ? SEEN : 0) |
           (member_flag(item, "archived") ? ARCHIVED : 0);
}

unsigned item_title(const struct json *item)
{
    return (unsigned)g_ascii_strtoull(member_text(item, "title").data, NULL, 10);
}

unsigned name_bits(const struct json *names)
{
    unsigned bits = 0;
    JSON_EACH_ITEM (name, names) {
        bits |= 1U << (name->text[1] - '0');
    }
    return bits;
}
