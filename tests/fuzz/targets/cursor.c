/* A cursor or a page's `next` has one spelling, and is never taken for the other. */
#include "base/codec.h"
#include "fuzz/fuzz.h"
#include "inbox/runs.h"
#include "query/bookmark.h"

static void expect_one_spelling(enum bookmark_kind kind, const char *text)
{
    struct pair pair;
    char again[BELFRY_CURSOR_SIZE];
    if (bookmark_parse(kind, text, &pair)) {
        bookmark_format(kind, pair, again);
        ASSERT(pair.id < ID_END && strcmp(text, again) == 0);
    }
}

/* No fuzzer guesses a checksum, so the input also gives two numbers, and a change to their text. */
static void expect_round_trip(enum bookmark_kind kind, struct slice input)
{
    char bytes[18] = {0};
    char text[BELFRY_CURSOR_SIZE];
    struct pair parsed;
    memcpy(bytes, input.data, MIN(input.size, sizeof bytes));
    struct pair pair = {(int64_t)read_be64(bytes), read_be64(bytes + 8) % ID_END};
    bookmark_format(kind, pair, text);
    ASSERT(bookmark_parse(kind, text, &parsed));
    ASSERT(parsed.value == pair.value && parsed.id == pair.id);
    ASSERT(!bookmark_parse(kind == BOOKMARK_PAGE ? BOOKMARK_CURSOR : BOOKMARK_PAGE, text, &parsed));
    text[(unsigned char)bytes[16] % strlen(text)] = bytes[17];
    expect_one_spelling(kind, text);
}

static void run(struct slice input)
{
    g_autofree char *text = input_string(input);
    for (enum bookmark_kind kind = BOOKMARK_CURSOR; kind <= BOOKMARK_PAGE; kind++) {
        expect_one_spelling(kind, text);
        expect_round_trip(kind, input);
    }
}

static const char *const seeds[] = {"AAAAAAAAAAEAAAAAAAAAAgAAAAA",
                                    "`ff`ff`ff`ff`ff`ff`ff`ff`ff`ff`ff`ff`ff`ff`ff`ff`05`c3", NULL};

const struct target cursor_target = {"cursor", run, seeds, 20000};
