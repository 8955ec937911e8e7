/* Clocks, consoles, and the ways in which a boot ends. */
#include <string.h>

#include "tests/fake/scenario.h"

#define MMIO_UART 0xFE032000
#define TWO_PORTS .uarts = {{0x3F8}, {0x2F8}}

static void rate_is_right(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("clock", "hz"), FAKE_HZ - FAKE_HZ / 2000,
                    FAKE_HZ + FAKE_HZ / 2000);
}

static void claim_by_leaf_16(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 0x16)
        answer->eax = 2300;
}

#define NO_TIMER .no_pm_timer = true, .no_hpet = true, .no_pit = true

static const struct scenario clocks[] = {
    {"every timer", {0}, {"clock source=pm-timer", "0 warning"}, .check = rate_is_right},
    {"the PM timer alone",
     {.no_hpet = true, .no_pit = true},
     {"clock source=pm-timer", "0 warning"},
     .check = rate_is_right},
    {"the HPET alone",
     {.no_pm_timer = true, .no_pit = true},
     {"clock source=hpet", "0 warning"},
     .check = rate_is_right},
    {"the PIT alone",
     {.no_pm_timer = true, .no_hpet = true},
     {"clock source=pit", "0 warning"},
     .check = rate_is_right},
    {"a PM timer at double speed",
     {.pm_timer_doubled = true},
     {"clock source=hpet", "warning code=clock-disagrees message~pm-timer gives"},
     .check = rate_is_right},
    {"a PM timer at double speed and one witness",
     {.pm_timer_doubled = true, .no_hpet = true},
     {"clock source=pit"},
     .check = rate_is_right},
    {"a right claim", {.claimed_hz = FAKE_HZ}, {"clock claimed=2300000000", "0 warning"}},
    {"a wrong claim",
     {.claimed_hz = 3500000000},
     {"clock source=pm-timer", "warning code=clock-disagrees message~cpuid-15 gives 3500000000"},
     .check = rate_is_right},
    {"the crystal's claim alone",
     {NO_TIMER, .claimed_hz = FAKE_HZ},
     {"clock hz=2300000000 source=cpuid-15"}},
    {"a nominal claim alone",
     {NO_TIMER, .cpuid = claim_by_leaf_16},
     {"clock hz=0 source=none claimed_by=cpuid-16"}},
    {"no clock", {UPDATE, NO_TIMER}, {"clock hz=0 source=none", "say times are in ticks"}, 4},
    {"an SMI during calibration",
     {.quirks = {{EVENT_SMI, 0, .value = 14, .phase = "calibrate"}}},
     {"0 warning"},
     .check = rate_is_right},
    {"no SMI", {UPDATE}, {"result smi=0"}, 4},
    {"SMIs inside the window",
     {UPDATE, .quirks = {{EVENT_SMI, 2, .phase = "load"}, {EVENT_SMI, 2, .phase = "siblings"}}},
     {"result smi=2", "warning code=smi"},
     4},
    {"an SMI outside the window",
     {UPDATE, .quirks = {{EVENT_SMI, 2, .phase = "survey"}}},
     {"result smi=0", "0 warning"},
     4},
};

static void both_ports_agree(const struct fake_trace *trace)
{
    assert_string_equal(trace->outputs[0].text, trace->outputs[1].text);
    assert_int_equal(trace->outputs[0].divisor, 1);
}

static void second_alone_at(const struct fake_trace *trace, unsigned divisor)
{
    assert_int_equal(trace->outputs[0].size, 0);
    assert_int_equal(trace->outputs[1].divisor, divisor);
}

static void second_alone_at_57600(const struct fake_trace *trace)
{
    second_alone_at(trace, 2);
}

static void second_alone_at_firmware_speed(const struct fake_trace *trace)
{
    second_alone_at(trace, FAKE_FIRMWARE_DIVISOR);
}

static void waits_for_the_stall_once(const struct fake_trace *trace)
{
    assert_int_equal(trace->outputs[0].size, 100);
    assert_in_range(trace->ticks, 15 * FAKE_HZ, 45 * FAKE_HZ);
}

static void waited_for_clear_to_send(const struct fake_trace *trace)
{
    assert_in_range(trace->ticks, 15 * FAKE_HZ, 45 * FAKE_HZ);
}

static void verdict_is_on_screen(const struct fake_trace *trace)
{
    size_t found = 0;
    for (size_t row = 0; row < FAKE_SCREEN_ROWS; row++)
        found +=
            strstr(trace->screen[row], "Verdict: PASS") || strstr(trace->screen[row], "Freeze");
    assert_int_equal(found, 2);
}

static const struct scenario consoles[] = {
    {"every port that probes", {TWO_PORTS}, .check = both_ports_agree},
    {"only COM4", {.uarts = {{0x2E8}}}},
    {"an SPCR that names a port",
     {TWO_PORTS, .has_spcr = true, .spcr_address = 0x2F8},
     .uart = 1,
     .check = second_alone_at_57600},
    {"an SPCR that names memory",
     {.uarts = {{0x3F8}, {MMIO_UART}}, .has_spcr = true, .spcr_address = MMIO_UART},
     .uart = 1,
     .check = second_alone_at_firmware_speed},
    {"an SPCR that is off", {TWO_PORTS, .has_spcr = true}, .check = both_ports_agree},
    {"an SPCR that names nothing",
     {TWO_PORTS, .has_spcr = true, .spcr_address = MMIO_UART},
     .check = both_ports_agree},
    {"console= heartbeats the SPCR",
     {"console=ttyS1,57600n8", TWO_PORTS, .has_spcr = true, .spcr_address = 0x3F8},
     .uart = 1,
     .check = second_alone_at_57600},
    {"console= in memory",
     {"console=uart,mmio32,0xfe032000", .uarts = {{0x3F8}, {MMIO_UART}}},
     .uart = 1,
     .check = second_alone_at_firmware_speed},
    {"console= names nothing", {"console=ttyS2"}, {"warning code=no-console"}},
    {"console= applies beside a bad option",
     {"mdoe=serial console=ttyS1,57600", UPDATE, TWO_PORTS},
     {"error code=option message~mdoe"},
     .uart = 1,
     .fails = true,
     .check = second_alone_at_57600},
    {"one of two UARTs stalls",
     {UPDATE, .uarts = {{0x3F8, 100}, {0x2F8}}},
     .loads = 4,
     .uart = 1,
     .check = waits_for_the_stall_once},
    {"a BMC holds output back for seconds",
     {UPDATE, .uarts = {{0x3F8, 100, .recovers_at = 8 * FAKE_HZ}}},
     .loads = 4},
    {"flow control on a cable with no CTS",
     {"console=ttyS0,115200n8r"},
     .check = waited_for_clear_to_send},
    {"the only UART stalls",
     {"then=exit", UPDATE, .uarts = {{0x3F8, 100}}},
     .loads = 4,
     .ending = ENDING_EXIT_PASS,
     .log_is_lost = true,
     .check = waits_for_the_stall_once},
    {"no UART, but a screen",
     {UPDATE, .no_uart = true, .has_screen = true},
     .loads = 4,
     .log_is_lost = true,
     .check = verdict_is_on_screen},
    {"neither UART nor screen",
     {"then=exit", UPDATE, .no_uart = true},
     .loads = 4,
     .ending = ENDING_EXIT_PASS,
     .log_is_lost = true},
    {"an answer overrides the command line",
     {"ask=5 mode=inspect", UPDATE,
      .uarts = {{0x3F8, .typed = "UCB1 0 options mode=serial *7e490fae\r"}}},
     {"ask seconds=5", "result mode=serial"},
     4,
     1},
    {"so does the mode of a like= in it",
     {"ask=5 mode=inspect", UPDATE,
      .uarts = {{0x3F8, .typed = "UCB1 0 options like=linux-2018 *1d44a898\r"}}},
     {"result mode=serial like=linux-2018"},
     4,
     1},
    {"no answer", {"ask=1"}, {"note code=no-answer", "result mode=empty"}},
    {"the question is repeated until its time is up", {"ask=5"}, {"1 ask"}, .repeats = 3},
    {"the screen may be named beside the port",
     {"console=tty0 console=ttyS0,115200n8 console=tty1"},
     {"0 warning"}},
};

static void lingered_for_7_seconds(const struct fake_trace *trace)
{
    assert_in_range(trace->ticks, 7 * FAKE_HZ, 8 * FAKE_HZ);
}

static void screen_stands_alone(const struct fake_trace *trace)
{
    assert_non_null(strstr(trace->screen[2], "Run 0, mode=serial. Freeze (upgrade): 40."));
    size_t size = sizeof(trace->screen);
    static const char *const lines[] = {"Updated 0x200003a -> 0x200005e",
                                        "Options: mode=serial,empty,empty", "the log went nowhere",
                                        "Halted."};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_non_null(memmem(trace->screen, size, lines[i], strlen(lines[i])));
}

static const struct scenario endings[] = {
    {"exit on a pass", {"then=exit"}, .ending = ENDING_EXIT_PASS},
    {"exit on a failure",
     {"then=exit mode=serial"},
     {"error code=no-update"},
     .ending = ENDING_EXIT_FAIL,
     .fails = true},
    {"reboot is cold", {"then=reboot"}, {"say Rebooting."}, .ending = ENDING_COLD_RESET},
    {"warm-reboot is warm",
     {"then=warm-reboot"},
     {"say Rebooting (warm)."},
     .ending = ENDING_WARM_RESET},
    {"warm-reboot without ACPI or a keyboard controller",
     {"then=warm-reboot", .tables = TABLES_MP, .no_keyboard_reset = true},
     .ending = ENDING_WARM_RESET},
    {"the screen stays before a reboot",
     {"then=reboot linger=7"},
     {"say Rebooting in 7 s."},
     .ending = ENDING_COLD_RESET,
     .check = lingered_for_7_seconds},
    {"a halt says so", {"linger=7"}, {"say Halted."}},
    {"the screen leads with the freeze, and says that there is no log",
     {"mode=serial,empty,empty", UPDATE, .no_uart = true, .has_screen = true},
     .loads = 4,
     .log_is_lost = true,
     .check = screen_stands_alone},
    {"reboot without ACPI", {"then=reboot", .tables = TABLES_MP}, .ending = ENDING_COLD_RESET},
    {"reboot by the keyboard controller",
     {"then=reboot", .no_chipset_reset = true},
     .ending = ENDING_WARM_RESET},
    {"reboot by a triple fault",
     {"then=reboot", .no_chipset_reset = true, .no_keyboard_reset = true},
     .ending = ENDING_TRIPLE_FAULT},
    {"poweroff", {"then=poweroff"}, {"say Powering off."}, .ending = ENDING_POWER_OFF},
    {"poweroff without ACPI", {"then=poweroff", .tables = TABLES_MP}, {"warning code=no-poweroff"}},
    {"an AP reboots for a hung boot CPU",
     {"then=reboot timeout=500", UPDATE, .quirks = {{EVENT_HANG, 0, 1, "load"}}},
     {"error code=hung apic=0"},
     4,
     .ending = ENDING_COLD_RESET,
     .fails = true},
};

int main(void)
{
    return scenario_run_all("clocks", clocks, COUNT_OF(clocks)) +
           scenario_run_all("consoles", consoles, COUNT_OF(consoles)) +
           scenario_run_all("endings", endings, COUNT_OF(endings));
}
