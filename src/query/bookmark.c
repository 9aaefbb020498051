#include "query/bookmark.h"

#include "base/codec.h"
#include "base/hash.h"
#include "inbox/runs.h"

#include <sodium.h>

#define NUMBER_BYTES 16
#define BOOKMARK_BYTES (NUMBER_BYTES + 4)
#define ALPHABET sodium_base64_VARIANT_URLSAFE_NO_PADDING

static uint32_t checksum(enum bookmark_kind kind, const char *bytes)
{
    return (uint32_t)hash_stable((struct slice){bytes, NUMBER_BYTES}) + kind;
}

void bookmark_format(enum bookmark_kind kind, struct pair pair, char text[BELFRY_CURSOR_SIZE])
{
    char bytes[BOOKMARK_BYTES];
    write_be64(bytes, pair.id);
    write_be64(bytes + 8, (uint64_t)pair.value);
    write_be32(bytes + NUMBER_BYTES, checksum(kind, bytes));
    sodium_bin2base64(text, BELFRY_CURSOR_SIZE, (unsigned char *)bytes, sizeof bytes, ALPHABET);
}

bool bookmark_parse(enum bookmark_kind kind, const char *text, struct pair *pair)
{
    char bytes[BOOKMARK_BYTES];
    size_t size = 0;
    /* libsodium's decoder lets any byte past ASCII stand for '_'. */
    if (!g_str_is_ascii(text) ||
        sodium_base642bin((unsigned char *)bytes, sizeof bytes, text,
                          strnlen(text, BELFRY_CURSOR_SIZE), NULL, &size, NULL, ALPHABET) != 0 ||
        size != sizeof bytes || read_be32(bytes + NUMBER_BYTES) != checksum(kind, bytes)) {
        return false;
    }
    *pair = (struct pair){(int64_t)read_be64(bytes + 8), read_be64(bytes)};
    return pair->id < ID_END;
}
