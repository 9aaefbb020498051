#include "import/import.h"
#include "cli/progress.h"
#include "cli/remote.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void complain(const belfry_error *error)
{
    command_say("%s", error->message);
}

static void show_progress(double fraction, uint64_t rows)
{
    progress_show(fraction, rows, "rows");
}

static void print_json(const struct import_report *report)
{
    printf("{\"rows\":%" PRIu64 ",\"imported\":%" PRIu64 ",\"repeated\":%" PRIu64
           ",\"kept\":%" PRIu64 ",\"expired\":%" PRIu64 ",\"title_lines\":%" PRIu64
           ",\"skipped\":%" PRIu64 ",\"invalid\":%" PRIu64 ",\"unmatched\":%" PRIu64
           ",\"unknown_keys\":%" PRIu64 ",\"ambiguous_times\":%" PRIu64 ",\"unmatched_lines\":[",
           report->rows, report->imported, report->repeated, report->kept, report->expired,
           report->title_lines, report->skipped, report->invalid, report->unmatched,
           report->unknown_keys, report->ambiguous_times);
    for (size_t i = 0; i < MIN(report->unmatched, IMPORT_LINES_SHOWN); i++) {
        printf("%s%" PRIu64, i > 0 ? "," : "", report->unmatched_lines[i]);
    }
    puts("]}");
}

static void print_count(const char *what, uint64_t count)
{
    if (count > 0) {
        printf("%s: %" PRIu64 "\n", what, count);
    }
}

static void print_text(const struct import_report *report, const struct import_options *options)
{
    int singular = (int)strlen(options->kind) - (report->imported == 1);
    printf("%s %" PRIu64 " %.*s.\n", options->client != NULL ? "Imported" : "Would import",
           report->imported, singular, options->kind);
    print_count("Already there", report->repeated);
    print_count("Already there with other content, and left so", report->kept);
    print_count("Already expired, so not shown", report->expired);
    print_count("Lines above the header, left out", report->title_lines);
    print_count("Rows that set no flag", report->skipped);
    print_count("Keys of no notification", report->unknown_keys);
    print_count("Times in a repeated hour, taken as the earlier", report->ambiguous_times);
    if (report->unmatched > 0) {
        printf("Marks that matched nothing: %" PRIu64 " (line", report->unmatched);
        for (size_t i = 0; i < MIN(report->unmatched, IMPORT_LINES_SHOWN); i++) {
            printf("%s %" PRIu64, i > 0 ? "," : "", report->unmatched_lines[i]);
        }
        puts(report->unmatched > IMPORT_LINES_SHOWN ? ", ...)" : ")");
    }
}

static bool doubts_date_flags(const struct import_options *options, const belfry_error *error)
{
    return strcmp(options->kind, "notifications") == 0 &&
           (strstr(error->message, "--timezone") != NULL ||
            strstr(error->message, "--date-order") != NULL);
}

static enum outcome load(struct remote *remote, struct import_options *options, bool dry_run)
{
    struct import_report report = {0};
    belfry_error error;
    if (import_check_options(options, &error) != BELFRY_OK) {
        return command_misused(&import_command, "%s", error.message);
    }
    if (!dry_run && remote_connect(remote, &error) != BELFRY_OK) {
        return command_finish(error.status, &error);
    }
    options->client = remote->client;
    belfry_status status = import_run(options, &report, &error);
    progress_clear();
    if (remote->json) {
        print_json(&report);
    } else if (status == BELFRY_OK || report.rows > 0) {
        print_text(&report, options);
    }
    (void)fflush(stdout);
    enum outcome outcome = command_finish(status, &error);
    if (status != BELFRY_OK && !dry_run && report.imported > 0 &&
        doubts_date_flags(options, &error)) {
        command_say("the rows that are in keep their times. A rerun that reads those times "
                    "differently conflicts with them or, if they have no ids, repeats them");
    }
    return outcome;
}

static enum outcome run(const struct command *command, char **argv)
{
    struct import_options given = {.complain = complain, .progress = show_progress};
    bool dry_run = false;
    const struct option options[] = {
        {"dry-run", OPTION_SWITCH, &dry_run, NULL, "Only check the file; needs no server"},
        {"map", OPTION_LIST, &given.maps, "FIELD=COLUMN", "Take a field from a column; repeatable"},
        {"set", OPTION_LIST, &given.sets, "FIELD=TEMPLATE",
         "Make a field of text and {column}s; repeatable"},
        {"ignore", OPTION_LIST, &given.ignores, "COLUMN", "Leave a column out; repeatable"},
        {"rest", OPTION_TEXT, &given.rest, "data|ignore", "What to do with other columns (refuse)"},
        {"unwind", OPTION_TEXT, &given.unwind, "MEMBER",
         "Make a row of each element of this array"},
        {"key-prefix", OPTION_TEXT, &given.key_prefix, "TEXT", "Put this before every key"},
        {"keep-existing", OPTION_SWITCH, &given.keep_existing, NULL,
         "Pass over notifications edited since an earlier import"},
        {"timezone", OPTION_TEXT, &given.timezone, "ZONE",
         "Of times without one: UTC, Europe/Paris"},
        {"date-order", OPTION_TEXT, &given.date_order, "dmy|mdy", "How to read 01/02/2024"},
        {"format", OPTION_TEXT, &given.format, "jsonl|csv|tsv", "The file's format (detected)"},
        {"header-line", OPTION_COUNT, &given.header_line, "N",
         "Where a table's header is (detected)"},
        {"encoding", OPTION_TEXT, &given.encoding, "NAME", "Such as windows-1252 (UTF-8)"},
        {"null", OPTION_LIST, &given.nulls, "TEXT",
         "A cell that means nothing (NULL, \\N); repeatable"},
        {0}};
    const char *const *operands = NULL;
    struct remote *remote = remote_parse(command, argv, options, 1, 2, &operands);
    given.kind = operands[0];
    given.path = operands[1] != NULL ? operands[1] : "-";
    given.tenant = remote->tenant;
    if (operands[1] == NULL && isatty(STDIN_FILENO)) {
        return command_misused(command, "name a file, or pipe one in");
    }
    return load(remote, &given, dry_run);
}

const struct command import_command = {
    .name = "import",
    .operands = "notifications|users|marks [FILE]",
    .summary = "Load JSON Lines or CSV, in file order",
    .details =
        "FILE may be gzipped; without it, or as -, it is standard input. An import stops at\n"
        "the first bad row, and running it again with the same flags adds no duplicates, so\n"
        "settle them with --dry-run. Fields:\n"
        "  notifications  key to everyone user users match except freeze title body url\n"
        "                 data tags time expires_at tenant\n"
        "  users          id labels since muted registered tenant\n"
        "  marks          user set read seen archived deleted key last all ids range\n"
        "                 through tags hidden tenant",
    .examples =
        "  belfry import notifications notifications.jsonl.gz\n"
        "  belfry import notifications old.csv --map title=subject --rest data --timezone UTC\n"
        "  belfry import marks reads.csv --set read=true",
    .run = run,
};
