/* Every rule of the fake machine is broken once, to show that the fake would notice. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/cpu/clock.h"
#include "kernel/cpu/paging.h"
#include "kernel/cpu/percpu.h"
#include "kernel/drivers/console.h"
#include "smp/apic.h"
#include "smp/trampoline.h"
#include "tests/fake/scenario.h"
#include "tests/fake/serial_log.h"
#include "tests/support/updates.h"

#define APIC_ADDRESS 0xFEE00000
#define UPDATE_ADDRESS (32 * MIB)
#define X2APIC .x2apic_locked = true

enum {
    SIBLING = 1,
    START_PAGE = 8,
    MSR_APIC_BASE = 0x1B,
    MSR_LOAD = 0x79,
    MSR_REVISION = 0x8B,
    MSR_COMMAND = 0x830,
};

static uint8_t *update;

static void send(uint32_t apic_id, uint32_t command)
{
    hardware_fence();
    hardware_msr_write(MSR_COMMAND, (uint64_t)apic_id << 32 | command);
}

static void start_sibling(void (*entry)(void))
{
    static char stack[1];
    trampoline_install(START_PAGE * PAGE_SIZE, entry, stack, 1);
    send(SIBLING, APIC_INIT);
    clock_delay_us(10000);
    send(SIBLING, APIC_STARTUP | START_PAGE);
}

static void place_update(uint32_t signature, size_t offset)
{
    struct blob blob = {0};
    build_intel(&blob, (struct intel_spec){signature, 0xFF, FAKE_NEW});
    update = memcpy(paging_map(UPDATE_ADDRESS + offset, blob.size), blob.data, blob.size);
}

static void write_update(void)
{
    hardware_msr_write(MSR_LOAD, (uintptr_t)update + 48);
}

static void load(void)
{
    place_update(FAKE_SIGNATURE, 0);
    write_update();
}

static void load_beside(void (*sibling)(void))
{
    place_update(FAKE_SIGNATURE, 0);
    start_sibling(sibling);
    write_update();
}

static void read_revision(void)
{
    uint64_t value;
    hardware_msr_read(MSR_REVISION, &value);
}

static void run_cpuid(void)
{
    hardware_cpuid(1, 0);
}

static void spin(void)
{
    for (;;)
        hardware_relax();
}

static void load_on_both(void)
{
    load_beside(write_update);
}

static void load_beside_msr(void)
{
    load_beside(read_revision);
}

static void load_beside_cpuid(void)
{
    load_beside(run_cpuid);
}

static void load_beside_halt(void)
{
    load_beside(hardware_halt);
}

static void load_beside_sleeper(void)
{
    start_sibling(hardware_sleep);
    hardware_relax();
    load();
}

static void load_misaligned(void)
{
    place_update(FAKE_SIGNATURE, 8);
    write_update();
}

static void load_damaged(void)
{
    place_update(FAKE_SIGNATURE, 0);
    update[1000] ^= 1;
    write_update();
}

static void load_foreign(void)
{
    place_update(0x50657, 0);
    write_update();
}

static void print_in_window(void)
{
    static struct percpu percpu = {.phase = "wait"};
    percpu_install(&percpu);
    console_write("!", 1);
}

static void sipi_alone(void)
{
    send(SIBLING, APIC_STARTUP | START_PAGE);
}

static void sipi_too_soon(void)
{
    send(SIBLING, APIC_INIT);
    sipi_alone();
}

static void init_self(void)
{
    send(0, APIC_INIT);
}

static void init_sibling(void)
{
    send(SIBLING, APIC_INIT);
}

static void send_unfenced(void)
{
    hardware_fence();
    run_cpuid();
    hardware_msr_write(MSR_COMMAND, (uint64_t)SIBLING << 32 | APIC_WAKE);
}

static void read_unmapped_apic(void)
{
    hardware_mmio_read(APIC_ADDRESS, 4);
}

static void read_apic(void)
{
    paging_map_device(APIC_ADDRESS, PAGE_SIZE);
    read_unmapped_apic();
}

static void leave_x2apic(void)
{
    hardware_msr_write(MSR_APIC_BASE, APIC_ADDRESS | BIT(11));
}

static void reset_at_once(void)
{
    console_write("!", 1);
    hardware_port_write(0xCF9, 1, 0x0E);
}

static void flood_uart(void)
{
    for (unsigned i = 0; i < 20; i++)
        hardware_port_write(0x3F8, 1, '!');
}

static void each_rule_is_enforced(void **state)
{
    (void)state;
    static const struct {
        const char *rule;
        void (*program)(void);
        struct fake_machine machine;
    } rows[] = {
        {"two siblings loading", load_on_both, {UPDATE, X2APIC}},
        {"an MSR access beside", load_beside_msr, {UPDATE, X2APIC}},
        {"CPUID beside", load_beside_cpuid, {UPDATE, X2APIC}},
        {"HLT beside", load_beside_halt, {UPDATE, X2APIC}},
        {"HLT beside", load_beside_sleeper, {UPDATE, X2APIC}},
        {"misaligned", load_misaligned, {UPDATE}},
        {"no update", load_damaged, {UPDATE}},
        {"another CPU", load_foreign, {.updates = {{FAKE_NEW, 0x50657}}}},
        {"downgrade", load, {UPDATE, .revision = FAKE_NEW + 1}},
        {"output inside the window", print_in_window},
        {"a SIPI without INIT", sipi_alone, {X2APIC}},
        {"a SIPI straight after INIT", sipi_too_soon, {X2APIC}},
        {"INIT to the boot CPU", init_self, {X2APIC}},
        {"left out", init_sibling, {X2APIC, .quirks = {{QUIRK_UNLISTED, SIBLING}}}},
        {"an x2APIC register in xAPIC mode", init_sibling},
        {"without a fence", send_unfenced, {X2APIC}},
        {"MMIO to an APIC in x2APIC mode", read_apic, {X2APIC}},
        {"leaving x2APIC mode", leave_x2apic, {X2APIC}},
        {"not mapped", read_unmapped_apic},
        {"before the UART has drained", reset_at_once},
        {"a full UART", flood_uart},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct fake_trace *trace = fake_run(&rows[i].machine, rows[i].program);
        if (trace->ending != ENDING_BROKEN_RULE || !strstr(trace->broken_rule, rows[i].rule))
            fail_msg("'%s' went unnoticed: ending %d, '%s'", rows[i].rule, trace->ending,
                     trace->broken_rule);
    }
}

static void an_endless_wait_is_cut_short(void **state)
{
    (void)state;
    assert_int_equal(fake_run(&(struct fake_machine){0}, spin)->ending, ENDING_ENDLESS);
}

static volatile unsigned counter;

static void count(void)
{
    counter++;
}

/* The CPUs take turns here as always, and yet ThreadSanitizer must find the race. */
static void offend_the_sanitizer(void)
{
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
#ifdef THREAD_SANITIZER
    start_sibling(count);
    count();
#else
    count();
    volatile char *bytes = malloc(counter);
    bytes[counter] = 1;
    free((void *)bytes);
#endif
}

static void a_sanitizer_report_is_a_crash(void **state)
{
    (void)state;
    assert_int_equal(fake_run(&(struct fake_machine){X2APIC}, count)->ending, ENDING_HALT);
    assert_int_equal(fake_run(&(struct fake_machine){X2APIC}, offend_the_sanitizer)->ending,
                     ENDING_CRASH);
}

static void a_damaged_log_is_noticed(void **state)
{
    (void)state;
    static struct serial_log log;
    static char text[MIB];
    const char *whole = fake_run(&(struct fake_machine){0}, NULL)->outputs[0].text;
    assert_null(serial_log_parse(&log, whole));

    const char *second = strstr(whole, "UCB1 1 ");
    assert_string_equal(serial_log_parse(&log, second), "a record out of sequence");
    memcpy(text, whole, sizeof(text));
    text[second - whole + 8] ^= 1;
    assert_string_equal(serial_log_parse(&log, text), "a wrong checksum");
    text[second - whole] = '\0';
    assert_string_equal(serial_log_parse(&log, text), "no `end`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_is_enforced),
        cmocka_unit_test(an_endless_wait_is_cut_short),
        cmocka_unit_test(a_sanitizer_report_is_a_crash),
        cmocka_unit_test(a_damaged_log_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
