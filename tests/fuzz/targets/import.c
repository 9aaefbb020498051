/*
 * A dry run of any file, with its dialects, columns and dates. The first byte picks the kind and
 * the options. Each row is counted once, and each fault is blamed on the file.
 */
#include "import/import.h"
#include "fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

static void ignore_progress(double fraction G_GNUC_UNUSED, uint64_t rows G_GNUC_UNUSED)
{
}

static struct import_options options_of(unsigned choice, const char *path)
{
    static const char *const kinds[] = {"notifications", "users", "marks", "notifications"};
    return (struct import_options){.kind = kinds[choice & 3],
                                   .path = path,
                                   .timezone = choice & 4 ? "Europe/Berlin" : NULL,
                                   .date_order = choice & 8 ? "dmy" : NULL,
                                   .rest = choice & 16 && (choice & 3) == 0 ? "data" : NULL,
                                   .unwind = choice & 32 ? "history" : NULL,
                                   .complain = expect_refusal,
                                   .progress = ignore_progress};
}

static void run(struct slice input)
{
    if (input.size == 0) {
        return;
    }
    int file = memfd_create("input", MFD_CLOEXEC);
    ASSERT(write(file, input.data + 1, input.size - 1) == (ssize_t)input.size - 1);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct import_options options = options_of((unsigned char)input.data[0], path);
    struct import_report report = {0};
    belfry_error error;
    ASSERT(import_check_options(&options, &error) == BELFRY_OK);
    if (import_run(&options, &report, &error) == BELFRY_OK) {
        ASSERT(report.rows == report.imported + report.skipped);
    } else {
        expect_refusal(&error);
    }
    close(file);
}

static const char *const seeds[] = {
    "`0c`ef`bb`bfExport\r\n\r\nID;Title;Users;Time\r\n1;'A ''b''';ann;31.10.2021 02:30\r\n;;;\r\n",
    "`14id\ttitle\tusers\ttags\ttime\tqty\n2\ta\\tb\t{ann,bob}\t\\N\t2021-06-25 11:01:38+02\t3\n",
    "`04title,match,time,expires_at\nT,'{''any'':[''a'']}',6/25/2021 1:02 PM,1624618898\n(1 row)\n",
    "`30{'users':['a'],'history':[{'title':'t','time':{'$date':{'$numberLong':'1624618898'}}}]}",
    "`00[{'to':{'everyone':true},'title':'t','time':'Fri, 25 Jun 2021 11:01:38 +0000'}]",
    "`01`ff`fei`00d`00,`00l`00a`00b`00e`00l`00s`00\n`00a`00,`00b`00\n`00",
    "`06user,ids,read,through\nann,'[1,2]',yes,NULL\nbob,3,0,\n",
    NULL};

const struct target import_target = {"import", run, seeds, 1500};
