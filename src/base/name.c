#include "base/name.h"

#include "base/error.h"
#include "base/limits.h"

belfry_status name_check(struct slice name, const char *field, belfry_error *error)
{
    if (name.size == 0 || name.size > LIMIT_NAME_BYTES) {
        return FAIL(error, BELFRY_INVALID, "%s must be 1 to %d bytes long, not %zu", field,
                    LIMIT_NAME_BYTES, name.size);
    }
    const unsigned char *bytes = (const unsigned char *)name.data;
    bool ascii = true;
    for (size_t i = 0; i < name.size; i++) {
        bool c1_control = i > 0 && bytes[i - 1] == 0xC2 && bytes[i] >= 0x80 && bytes[i] < 0xA0;
        if (bytes[i] < 0x20 || bytes[i] == 0x7F || c1_control) {
            return FAIL(error, BELFRY_INVALID, "%s must not hold control characters", field);
        }
        ascii = ascii && bytes[i] < 0x80;
    }
    if (!ascii && !g_utf8_validate_len(name.data, name.size, NULL)) {
        return FAIL(error, BELFRY_INVALID, "%s must be valid UTF-8", field);
    }
    return BELFRY_OK;
}

belfry_status tenant_check(const char *tenant, belfry_error *error)
{
    return tenant != NULL ? name_check(slice_of(tenant), "tenant", error) : BELFRY_OK;
}
