/* A request body becomes a command whose entries decode whole, or is refused with a reason. */
#include "fuzz/fuzz.h"
#include "inbox/rule.h"
#include "wire/command.h"

belfry_request request_from(struct slice line)
{
    static const char *const names[] = {"u0", "u1", "u2", "u3"};
    unsigned letter = line.size > 0 ? (unsigned char)line.data[0] - (unsigned)'a' : 0;
    unsigned digit = line.size > 1 ? (unsigned char)line.data[1] % G_N_ELEMENTS(names) : 0;
    belfry_request request = {letter % (BELFRY_ERASE_TENANT + 1), .user = names[digit]};
    if (request.action >= BELFRY_REPLACE && request.action <= BELFRY_RETRACT) {
        request.key = names[digit];
    }
    request.body = line.data + MIN(line.size, 2);
    request.body_size = line.size - MIN(line.size, 2);
    return request;
}

static void take_entry(unsigned action, struct decoder *entries)
{
    struct draft draft;
    if (action <= BELFRY_REPLACE) {
        draft_take(entries, &draft);
        ASSERT(rule_is_valid(draft.sections[DRAFT_RULE]));
        ASSERT(names_are_set(draft.sections[DRAFT_TAGS]));
        ASSERT(draft.sections[DRAFT_TITLE].size > 0);
    } else if (action >= BELFRY_PUT_USER && action <= BELFRY_PUT_MUTES) {
        struct user_edit edit = user_edit_take(entries);
        ASSERT(names_are_set(edit.labels) && names_are_set(edit.removed_labels) &&
               names_are_set(edit.muted));
    } else if (action == BELFRY_MARK || action == BELFRY_MARK_BATCH) {
        struct mark mark = user_mark_take(entries).mark;
        ASSERT(mark.change.mask != 0 && names_are_set(mark.tags));
        ASSERT((mark.change.mask & ~mark.change.value & FLAG_DELETED) == 0);
    } else {
        take_rest(entries);
    }
}

static void run(struct slice input)
{
    do {
        belfry_request request = request_from(input_take(&input, '\n'));
        belfry_command *command = NULL;
        belfry_error error;
        if (belfry_command_parse(&request, &command, &error) != BELFRY_OK) {
            expect_refusal(&error);
            continue;
        }
        struct decoder entries = {command_open(command).entries};
        while (entries.rest.size > 0) {
            take_entry(request.action, &entries);
        }
        ASSERT(decoder_done(&entries));
        belfry_command_free(command);
    } while (input.size > 0);
}

const char *const request_seeds[] = {
    "a0{'to':{'everyone':true,'except':['u1']},'title':'T','body':'\\u00e9\\n','url':'/x',"
    "'data':{'n':1.50,'l':[null]},'tags':['b','a'],'time':'1969-12-31 "
    "23:59:59.5+01:00','key':'u0'}\n"
    "j0{'set':{'read':true},'all':true,'tags':['a']}\n"
    "d0{'title':'Edited','data':null}\n"
    "i0{'muted':['a']}",
    "f1{'labels':['x','y'],'since':'2020-01-01T00:00:00Z'}\n"
    "b0{'notifications':[{'to':{'match':{'all':['x',{'not':'z'}]}},'title':'A','key':'u2'},"
    "{'to':{'users':['u1','u2'],'match':'y','freeze':true},'title':'B'}]}\n"
    "j1{'set':{'archived':true,'seen':false},'range':[9007199254740991,1]}\n"
    "g1{'add_labels':['z'],'remove_labels':['y']}\n"
    "e2",
    "h0{'users':[{'id':'u2','labels':['x']},{'id':'u3','since':null}]}\n"
    "c3{'to':{'users':['u3']},'title':'C','expires_at':'2030-01-01T00:00:00Z'}\n"
    "k0{'marks':[{'user':'u3','set':{'read':true},'ids':[3,1,2],'hidden':true},"
    "{'user':'u2','set':{'deleted':true},'all':true,'through':99999999}]}\n"
    "l3",
    NULL};

const struct target body_target = {"body", run, request_seeds, 3000};
