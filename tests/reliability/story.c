#include "reliability/story.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_PATIENCE_S 120
#define BATCH_ITEMS 40

/* In a body, ' stands for ", and %s for enough notifications to need several pages. */
static const belfry_request steps[] = {
    {BELFRY_PUT_USERS, .body = "{'users':[{'id':'ann','labels':['red']},{'id':'bob'}]}"},
    {BELFRY_PUBLISH, .body = "{'to':{'everyone':true,'except':['bob']},'title':'A','key':'a',"
                             "'tags':['news'],'expires_at':'2999-01-01T00:00:00Z'}"},
    {BELFRY_PUBLISH_BATCH, .body = "{'notifications':[%s]}"},
    {BELFRY_MARK, .user = "ann", .body = "{'set':{'read':true},'range':[1,9]}"},
    {BELFRY_PUT_MUTES, .user = "ann", .body = "{'muted':['news']}"},
    {BELFRY_PUBLISH, "acme", .body = "{'to':{'users':['ann']},'title':'B','key':'b'}"},
    {BELFRY_PUBLISH, .body = "{'to':{'users':['bob','cy']},'title':'C','key':'c'}"},
    {BELFRY_PATCH_USER, .user = "bob", .body = "{'add_labels':['red']}"},
    {BELFRY_MARK_BATCH, .body = "{'marks':[{'user':'bob','set':{'archived':true},'ids':[3,5,43]},"
                                "{'user':'ann','set':{'deleted':true},'ids':[4]}]}"},
    {BELFRY_EDIT, .key = "c", .body = "{'title':'Edited','data':{'n':1}}"},
    {BELFRY_RETRACT, .id = 7},
    {BELFRY_PUBLISH, .body = "{'to':{'match':'red','freeze':true},'title':'D','key':'d'}"},
    {BELFRY_ERASE_USER, .user = "cy"},
    {BELFRY_ERASE_TENANT, "acme"},
    {BELFRY_MARK, .user = "bob", .body = "{'set':{'seen':true},'all':true}"}};

size_t story_length(void)
{
    return G_N_ELEMENTS(steps);
}

static int64_t still_clock(void *context G_GNUC_UNUSED)
{
    return FIXTURE_START_MS;
}

belfry_status story_open(const char *directory, belfry **engine, belfry_error *error)
{
    return belfry_open(&(belfry_options){directory, .change_log = 6, .clock = still_clock}, engine,
                       error);
}

belfry_status story_step(belfry_reader *reader, size_t step, belfry_error *error)
{
    belfry_request request = steps[step];
    g_autoptr(GString) batch = g_string_new(NULL);
    for (int i = 0; request.action == BELFRY_PUBLISH_BATCH && i < BATCH_ITEMS; i++) {
        g_string_append_printf(batch, "%s{'to':{'match':'red'},'key':'k%d','title':'%0*d'}",
                               i > 0 ? "," : "", i, i == 0 ? 9000 : 200, i);
    }
    g_autofree char *body = g_strdup_printf(request.body != NULL ? request.body : "", batch->str);
    request.body = g_strdelimit(body, "'", '"');
    request.body_size = strlen(body);
    return belfry_write(reader, &request, NULL, error);
}

struct interview {
    GPtrArray *lines;
    belfry_buffer answer;
    belfry_error error;
};

/* Keeps the answer up to `unsteady`, the first field that may differ between equal states. */
static void note(struct interview *interview, belfry_status status, const char *unsteady)
{
    char *line = status == BELFRY_OK ? g_strndup(interview->answer.data, interview->answer.size)
                                     : g_strdup(belfry_status_code(status));
    char *end = unsteady != NULL ? strstr(line, unsteady) : NULL;
    if (end != NULL) {
        *end = '\0';
    }
    g_ptr_array_add(interview->lines, line);
    interview->answer.size = 0;
}

static void ask_user(struct interview *interview, belfry_reader *reader, belfry_user user)
{
    belfry_buffer *answer = &interview->answer;
    belfry_error *error = &interview->error;
    belfry_page_query query = {.archived = BELFRY_ARCHIVED_ANY};
    note(interview, belfry_read_page(reader, user, &query, answer, error), "\"cursor\"");
    note(interview, belfry_read_counts(reader, user, answer, error), NULL);
    note(interview, belfry_read_user(reader, user, answer, error), "\"state_bytes\"");
}

char **story_answers(belfry_reader *reader)
{
    static const belfry_user users[] = {
        {NULL, "ann"}, {NULL, "bob"}, {NULL, "cy"}, {"acme", "ann"}};
    const struct slice keys = SLICE("{\"keys\":[\"a\",\"c\",\"d\",\"k0\",\"k5\",\"k39\",\"z\"]}");
    struct interview interview = {g_ptr_array_new()};
    belfry_buffer *answer = &interview.answer;
    belfry_error *error = &interview.error;
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++) {
        ask_user(&interview, reader, users[i]);
    }
    note(&interview, belfry_list_notifications(reader, NULL, 0, 1000, answer, error), NULL);
    note(&interview, belfry_list_notifications(reader, "acme", 0, 1000, answer, error), NULL);
    note(&interview, belfry_list_users(reader, NULL, NULL, 1000, answer, error), NULL);
    note(&interview, belfry_resolve_keys(reader, NULL, keys.data, keys.size, answer, error), NULL);
    belfry_buffer_free(answer);
    g_ptr_array_add(interview.lines, NULL);
    return (char **)g_ptr_array_free(interview.lines, false);
}

bool collect_fault(void *text, const char *line, size_t size)
{
    g_string_append_printf(text, "%.*s\n", (int)size, line);
    return true;
}

int run_in_child(int (*work)(void *context), void *context)
{
    static const int caught_by_cmocka[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        for (size_t i = 0; i < G_N_ELEMENTS(caught_by_cmocka); i++) {
            (void)signal(caught_by_cmocka[i], SIG_DFL);
        }
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        alarm(CHILD_PATIENCE_S);
        _exit(work(context));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}
