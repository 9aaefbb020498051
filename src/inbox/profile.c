#include "inbox/profile.h"

#include "inbox/rule.h"

bool profile_equal(const struct profile *a, const struct profile *b)
{
    return a->registered == b->registered && a->since_ms == b->since_ms &&
           slice_equal(a->labels, b->labels) && slice_equal(a->muted, b->muted);
}

void profile_encode(belfry_buffer *buffer, const struct profile *profile)
{
    put_varint(buffer, profile->registered);
    put_time(buffer, profile->since_ms);
    put_bytes(buffer, profile->labels);
    put_bytes(buffer, profile->muted);
}

struct profile profile_take(struct decoder *in)
{
    struct profile profile;
    profile.registered = take_varint(in) != 0;
    profile.since_ms = take_time(in);
    profile.labels = take_bytes(in);
    profile.muted = take_bytes(in);
    return profile;
}

void profile_append_json(belfry_buffer *buffer, const struct profile *profile)
{
    buffer_append_text(buffer, "\"labels\":");
    names_append_json(buffer, profile->labels);
    buffer_append_text(buffer, ",\"muted\":");
    names_append_json(buffer, profile->muted);
    if (profile->since_ms != TIMESTAMP_NONE) {
        buffer_append_text(buffer, ",\"since\":\"");
        timestamp_append(buffer, profile->since_ms);
        buffer_append_byte(buffer, '"');
    }
}

void profile_append_mutes_json(belfry_buffer *buffer, const struct profile *profile)
{
    buffer_append_text(buffer, "{\"muted\":");
    names_append_json(buffer, profile->muted);
    buffer_append_byte(buffer, '}');
}

static struct slice copy_set(char *to, struct slice set, name_vector *names)
{
    struct slice copy = {to, set.size};
    slice_copy(to, set);
    names->count = 0;
    names_split(copy, names);
    return copy;
}

void viewer_set(struct viewer *viewer, const struct profile *profile)
{
    size_t label_bytes = profile->labels.size;
    viewer->bytes = g_realloc(viewer->bytes, label_bytes + profile->muted.size + 1);
    viewer->profile = *profile;
    viewer->profile.labels = copy_set(viewer->bytes, profile->labels, &viewer->labels);
    viewer->profile.muted = copy_set(viewer->bytes + label_bytes, profile->muted, &viewer->muted);
}

void viewer_free(struct viewer *viewer)
{
    g_free(viewer->bytes);
    VECTOR_FREE(&viewer->labels);
    VECTOR_FREE(&viewer->muted);
    *viewer = (struct viewer){0};
}

size_t viewer_bytes(const struct viewer *viewer)
{
    return viewer->profile.labels.size + viewer->profile.muted.size +
           VECTOR_BYTES(&viewer->labels) + VECTOR_BYTES(&viewer->muted);
}

bool viewer_matches(const struct viewer *viewer, struct slice rule)
{
    return rule.size == 0 || (viewer->profile.registered && rule_holds(rule, &viewer->labels));
}
