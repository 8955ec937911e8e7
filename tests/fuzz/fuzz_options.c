/* The input is read as a command line, as serial noise, and as the options of a signed answer. */
#include <assert.h>
#include <stdlib.h>

#include "boot/options.h"
#include "kernel/lib/bytes.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/ask_answer.h"
#include "tests/support/no_hardware.h"

static void check_finding(void *data, const struct finding *finding)
{
    (void)data;
    assert(finding->message[0] && strlen(finding->message) + 1 < sizeof(finding->message));
}

static void check_line(const char *line)
{
    struct options options;
    options_set_defaults(&options);
    options_parse(&options, cmdline_skip_path(line));
    options_check(&options, (struct options_context){0}, check_finding, NULL);

    assert(options.load.modes.count <= CMDLINE_LIST_LIMIT &&
           options.load.baselines.count <= BASELINE_LIMIT);
    for (size_t i = 0; i < options.load.modes.count; i++)
        assert(mode_names[options.load.modes.values[i]]);
    assert(options.steps.count && options.load.repeat && options.timeout_ms);
    assert(options.then <= THEN_EXIT && (options.load.reload | options.load.force) <= 1 &&
           options.load.nmi <= SWITCH_NOT_GIVEN && options.load.like <= LIKE_NONE);
    assert(options.console.base.space == REGISTER_ABSENT || options.console.base.address);
    assert(!options.ucode.length || options.ucode.text + options.ucode.length <= strchr(line, 0));

    /* A message that fills its buffer has lost the end of its list of valid values. */
    assert(options.problems.count <= COUNT_OF(options.problems.messages));
    for (size_t i = 0; i < options.problems.count; i++)
        assert(options.problems.messages[i][0] &&
               strlen(options.problems.messages[i]) + 1 < sizeof(options.problems.messages[i]));
}

static void check_ask(const char *data, size_t size, const char *text)
{
    static char body[ASK_ANSWER_SIZE], answer[CMDLINE_SIZE];
    struct ask_line line = {0};
    if (ask_answer_feed(&line, data, size, answer))
        check_line(answer);

    /* No noise may spoil the answer that follows it. */
    const char *good = ask_answer_signed("UCB1 0 options mode=lead");
    unsigned answers = ask_answer_feed(&line, good, strlen(good), answer);
    assert(answers == 1 && strcmp(answer, "mode=lead") == 0);

    snprintf(body, sizeof(body), "UCB1 0 options %s", text);
    const char *signed_text = ask_answer_signed(body);
    if (ask_answer_feed(&line, signed_text, strlen(signed_text), answer)) {
        assert(strpbrk(text, "%\r\n") || strcmp(answer, text) == 0);
        check_line(answer);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    assert(text);
    check_line(text);
    check_ask((const char *)data, size, text);
    free(text);
    return 0;
}

void fuzz_seeds(void)
{
    const char *const seeds[] = {
        "/ucodebench.bin mode=serial,parallel revision=0x200005e,2006b06 baseline=0x43 width=4",
        "reload=on repeat=3 flush=on cache=dirty nmi=on stage=off force=on steps=load ask=5",
        "like=xen revision=each baseline=0x50654:0x200005e,806e9/4:f0",
        "console=ttyS1,115200n8 timeout=100 then=exit ucode=\"a b,c\" apic=x2apic",
        "console=uart,mmio32,0xfedc9000,9600e7r,48000000 console=uart8250,io,760",
        ask_answer_signed("UCB1 0 options mode=lead%2Cempty"),
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));

    /* Mutation takes minutes to grow a line to its limit. */
    static char long_line[CMDLINE_SIZE];
    fuzz_seed(long_line, (size_t)sprintf(long_line, "width=%0*d", CMDLINE_SIZE - 32, 1));
}
