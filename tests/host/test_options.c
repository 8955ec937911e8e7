#include <string.h>

#include "boot/options.h"
#include "boot/steps.h"
#include "kernel/lib/bytes.h"
#include "tests/support/no_hardware.h"
#include "tests/support/unit.h"

static struct options options;

static struct {
    size_t count;
    struct finding last;
} errors;

static void note_error(void *data, const struct finding *finding)
{
    (void)data;
    if (finding->severity == SEVERITY_ERROR) {
        errors.count++;
        errors.last = *finding;
    }
}

static void check(bool has_microcode, bool reads_files)
{
    errors.count = 0;
    options_check(&options, (struct options_context){has_microcode, reads_files}, note_error, NULL);
}

static void parse(const char *line)
{
    options_set_defaults(&options);
    options_parse(&options, line);
    check(true, true);
}

static void parse_valid(const char *line)
{
    parse(line);
    if (errors.count)
        fail_msg("%s", errors.last.message);
}

static void defaults(void **state)
{
    (void)state;
    parse_valid(" \t\r\n");
    assert_int_equal(options.load.modes.count, 0);
    assert_int_equal(options.steps.count, 1);
    assert_int_equal(options.steps.values[0], STEP_LOAD);
    assert_int_equal(options.load.repeat, 1);
    assert_int_equal(options.timeout_ms, 30000);
    assert_int_equal(options.then, THEN_HALT);
    assert_int_equal(options.console.base.space, REGISTER_ABSENT);
}

static void each_scalar_reaches_its_own_field(void **state)
{
    (void)state;
    const struct {
        const char *line;
        const uint32_t *field;
        uint32_t value;
    } cases[] = {
        {"width=65535", &options.load.width, 65535},
        {"repeat=1000", &options.load.repeat, 1000},
        {"timeout=1", &options.timeout_ms, 1},
        {"ask=30", &options.ask_seconds, 30},
        {"reload=on", &options.load.reload, 1},
        {"flush=on", &options.load.flush, 1},
        {"cache=dirty", &options.load.dirty_cache, 1},
        {"nmi=on", &options.load.nmi, 1},
        {"stage=on", &options.load.stage, 1},
        {"force=on", &options.load.force, 1},
        {"apic=x2apic", &options.x2apic, 1},
        {"then=poweroff", &options.then, THEN_POWEROFF},
        {"\"then=exit\"", &options.then, THEN_EXIT},
        {"force=on force=off", &options.load.force, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse_valid(cases[i].line);
        assert_int_equal(*cases[i].field, cases[i].value);
    }
}

static void lists_and_quoted_paths(void **state)
{
    (void)state;
    parse_valid("mode=empty,empty,empty mode=serial,lead revision=0x200005E,ffffffff baseline=0x43 "
                "ucode=\"my files,b\"");
    assert_int_equal(options.load.modes.count, 2);
    assert_string_equal(mode_names[options.load.modes.values[0]], "serial");
    assert_int_equal(options.load.modes.values[1], MODE_LEAD);
    assert_int_equal(options.load.revisions.values[0], 0x200005E);
    assert_int_equal(options.load.revisions.values[1], UINT32_MAX);
    assert_int_equal(options.load.baselines.of[0].revision, 0x43);
    assert_true(word_is(options.ucode, "my files,b"));
}

static void consoles_as_linux_spells_them(void **state)
{
    (void)state;
    static const struct {
        const char *line;
        struct uart_config uart;
    } cases[] = {
        {"console=ttyS1,115200n8", {{REGISTER_PORT, 0x2F8, 1}, 115200, 0, 0x03, false}},
        {"console=ttyS3,9600e7r", {{REGISTER_PORT, 0x2E8, 1}, 9600, 0, 0x1A, true}},
        {"console=uart,io,0x2f8", {{REGISTER_PORT, 0x2F8, 1}, 0, 0, 0, false}},
        {"console=uart8250,mmio32,0x1fedc9000,57600,48000000",
         {{REGISTER_MEMORY, 0x1FEDC9000, 4}, 57600, 48000000, 0x03, false}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse_valid(cases[i].line);
        assert_int_equal(options.console.base.space, cases[i].uart.base.space);
        assert_int_equal(options.console.base.address, cases[i].uart.base.address);
        assert_int_equal(options.console.base.width, cases[i].uart.base.width);
        assert_int_equal(options.console.baud, cases[i].uart.baud);
        assert_int_equal(options.console.clock_hz, cases[i].uart.clock_hz);
        assert_int_equal(options.console.line_control, cases[i].uart.line_control);
        assert_int_equal(options.console.flow_control, cases[i].uart.flow_control);
    }
}

static void a_bad_option_is_named_with_what_is_valid_and_changes_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"mode=fast", "serial, parallel"},
        {"mode=serial,", "serial, parallel"},
        {"mode=lead,lead,lead,lead,lead,lead,lead,lead,lead,lead,lead,lead,lead,lead,lead,lead,"
         "lead",
         "up to 16"},
        {"width=0", "from 1 to 65535"},
        {"width=65536", "from 1 to 65535"},
        {"repeat=18446744073709551617", "from 1 to 1000"},
        {"timeout=-1", "a number"},
        {"ask=", "a number"},
        {"force", "off, on"},
        {"revision=0x100000000", "hexadecimal"},
        {"revision=0x", "hexadecimal"},
        {"baseline=1,2", "one hexadecimal"},
        {"baseline=50654:1,50654/7:2", "one for each"},
        {"baseline=50654:1,2", "one for each"},
        {"baseline=50654/8:1", "platform ID"},
        {"baseline=50654/:1", "platform ID"},
        {"baseline=50654:", "one hexadecimal"},
        {"baseline=0:1", "one hexadecimal"},
        {"baseline=50654:1,", "one hexadecimal"},
        {"revision=each,1", "or each"},
        {"like=windows", "linux-5.5"},
        {"ucode=", "files or folders"},
        {"console=ttyS4", "ttyS0 to ttyS3"},
        {"console=ttyS0,0", "ttyS0 to ttyS3"},
        {"console=uart,io,0x10000", "ttyS0 to ttyS3"},
        {"console=uart,mmio32,0xfedc9001", "ttyS0 to ttyS3"},
        {"console=tty64", "ttyS0 to ttyS3"},
        {"console=tty0,115200", "ttyS0 to ttyS3"},
        {"initrd", "the options are mode, width"},
        {"modes", "the options are mode, width"},
    };
    static struct options defaults;
    options_set_defaults(&defaults);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse(cases[i][0]);
        assert_int_equal(options.problems.count, 1);
        assert_non_null(memmem(options.problems.messages[0], strlen(options.problems.messages[0]),
                               cases[i][0], smaller(strlen(cases[i][0]), 64)));
        assert_non_null(strstr(options.problems.messages[0], cases[i][1]));
        assert_memory_equal(&options, &defaults, offsetof(struct options, problems));
    }
}

static void console_and_then_apply_after_any_number_of_problems(void **state)
{
    (void)state;
    parse("a b c d e f g h i then=exit console=ttyS1");
    assert_int_equal(options.problems.count, COUNT_OF(options.problems.messages));
    assert_non_null(strstr(options.problems.messages[0], "'a'"));
    assert_int_equal(options.then, THEN_EXIT);
    assert_int_equal(options.console.base.address, 0x2F8);
}

static void revisions_must_match_modes_once_all_lines_are_in(void **state)
{
    (void)state;
    parse_valid("revision=1");
    parse("mode=serial,parallel revision=1");
    assert_non_null(strstr(errors.last.message, "has 1 for 2"));

    options_set_defaults(&options);
    options_parse(&options, "revision=1,2 repeat=3");
    options_parse(&options, "mode=serial,parallel");
    check(true, true);
    assert_int_equal(errors.count, 0);
    assert_int_equal(options.load.repeat, 3);
}

static void what_a_boot_lacks_is_an_error(void **state)
{
    (void)state;
    static const char *const loads[] = {"mode=inspect,lead", "baseline=1", "revision=1"};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        parse_valid(loads[i]);
        check(false, true);
        assert_int_equal(errors.count, 1);
        assert_string_equal(errors.last.code, "no-update");
    }
    parse_valid("mode=inspect,empty");
    check(false, false);
    assert_int_equal(errors.count, 0);

    parse_valid("ucode=x");
    check(true, false);
    assert_non_null(strstr(errors.last.message, "ucode= is for the UEFI application"));
}

static void a_mistyped_option_is_no_word_of_a_loader(void **state)
{
    (void)state;
    parse("MODE=serial Initrd=x");
    assert_int_equal(errors.count, 2);
}

static void only_a_first_word_without_an_equals_sign_is_a_path(void **state)
{
    (void)state;
    assert_string_equal(cmdline_skip_path("/boot/ucodebench.bin  mode=lead"), "mode=lead");
    assert_string_equal(cmdline_skip_path("\"fs0:\\my tools\\a.efi\" mode=lead"), "mode=lead");
    assert_string_equal(cmdline_skip_path("mode=lead typo"), "mode=lead typo");
    assert_string_equal(cmdline_skip_path("ucodebench.bin"), "");
    assert_string_equal(cmdline_skip_path(""), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(each_scalar_reaches_its_own_field),
        cmocka_unit_test(lists_and_quoted_paths),
        cmocka_unit_test(consoles_as_linux_spells_them),
        cmocka_unit_test(a_bad_option_is_named_with_what_is_valid_and_changes_nothing),
        cmocka_unit_test(console_and_then_apply_after_any_number_of_problems),
        cmocka_unit_test(revisions_must_match_modes_once_all_lines_are_in),
        cmocka_unit_test(what_a_boot_lacks_is_an_error),
        cmocka_unit_test(a_mistyped_option_is_no_word_of_a_loader),
        cmocka_unit_test(only_a_first_word_without_an_equals_sign_is_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
