/* Writes numbered, checksummed records, and keeps the first error for the verdict. */
#include "kernel/log.h"

#include "kernel/digest.h"
#include "kernel/drivers/console.h"
#include "kernel/lib/checksum.h"
#include "kernel/lib/string.h"
#include "kernel/reporter.h"
#include "kernel/summary.h"

enum {
    MESSAGE_SIZE = 512,
    /* The longest command line, with every byte encoded. */
    RECORD_SIZE = 8192,
    /* A fault on each of a thousand CPUs must not push the result off the screen. */
    SUMMARY_PROBLEM_LIMIT = 8,
    /* A prime, since a TSC may advance in steps. */
    BOOT_MARKS = 999983,
};

static char record_buffer[RECORD_SIZE];
static struct text record;
static size_t type_offset;
static unsigned sequence;
/* On every record, since a loss that hides a reset may leave no gap in their numbers. */
static uint32_t boot_mark;
static size_t end_records;
static char first_error[MESSAGE_SIZE];

/*
 * The record that is on its way out. After a trap nobody knows whether its last byte left, so it is
 * sent again: a reader takes a repeat once, but a number that is used twice as a new boot.
 */
static struct {
    atomic_bool is_due;
    struct word body;
    /* Values, not steps, so that applying them twice does no harm. */
    unsigned next_sequence;
    size_t *count, next_count;
} outgoing;

static void percent_encode(struct text *text, char character)
{
    uint8_t byte = (uint8_t)character;
    if (byte > ' ' && byte <= '~' && byte != '%' && byte != '*') {
        text_put(text, character);
        return;
    }
    text_put(text, '%');
    text_put(text, "0123456789ABCDEF"[byte >> 4]);
    text_put(text, "0123456789ABCDEF"[byte & 15]);
}

static void send_outgoing(void)
{
    console_write(record.data, record.length);
    sequence = outgoing.next_sequence;
    *outgoing.count = outgoing.next_count;
    outgoing.is_due = false;
    digest_add(outgoing.body, boot_mark);
    console_write("\r\n", 2);
}

static void enter_on_a_new_line(void)
{
    /* Firmware may have left its last line open, as may a CPU that trapped while printing. */
    if (!reporter_enter() || !sequence)
        console_write("\r\n", 2);
    if (outgoing.is_due)
        send_outgoing();
}

void log_open(const char *type)
{
    enter_on_a_new_line();
    record = text_in(record_buffer, sizeof(record_buffer));
    text_add(&record, LOG_MAGIC " %u ", sequence);
    type_offset = record.length;
    text_add(&record, "%s", type);
    record.escape = percent_encode;
}

void log_keys(const char *keys, ...)
{
    text_put(&record, ' ');
    TEXT_ADD_VARIADIC(&record, keys);
}

void log_close_and_count(size_t *count)
{
    if (!sequence)
        boot_mark = (uint32_t)(hardware_tsc() % BOOT_MARKS);
    outgoing.body = (struct word){record.data + type_offset, record.length - type_offset};
    text_add(&record, " boot=%u", boot_mark);
    text_add(&record, " *%08x", crc32_add(0, record.data, record.length));
    outgoing.next_sequence = sequence + 1;
    outgoing.count = count;
    outgoing.next_count = *count + 1;
    outgoing.is_due = true;
    send_outgoing();
    reporter_leave();
}

void log_close(void)
{
    static size_t uncounted;
    log_close_and_count(&uncounted);
}

void log_record(const char *type, const char *keys, ...)
{
    log_open(type);
    text_put(&record, ' ');
    TEXT_ADD_VARIADIC(&record, keys);
    log_close();
}

void log_repeat(void)
{
    reporter_enter();
    console_write(record.data, record.length);
    console_write("\r\n", 2);
    reporter_leave();
}

void log_phase(const char *phase, uint64_t ticks)
{
    log_record("phase", "name=%s ticks=%lu", phase, ticks);
}

void log_problem(enum severity level, const char *code, const char *place, const char *format, ...)
{
    static const char *const types[] = {"note", "warning", "error"};
    static const char *const labels[] = {"Note", "Warning", "Error"};
    static unsigned counts[SEVERITY_ERROR + 1];

    char message[MESSAGE_SIZE];
    struct text text = text_in(message, sizeof(message));
    TEXT_ADD_VARIADIC(&text, format);

    log_open(types[level]);
    log_keys("code=%s message=%s", code, message);
    record.escape = NULL;
    if (place)
        text_add(&record, " %s", place);
    unsigned count = ++counts[level];
    bool gives_verdict = level == SEVERITY_ERROR && count == 1;
    if (gives_verdict)
        memcpy(first_error, message, text.length + 1);
    log_close();

    if (level == SEVERITY_NOTE || gives_verdict)
        return;
    if (count <= SUMMARY_PROBLEM_LIMIT)
        summary_line(SUMMARY_NOTABLE, "%s: %s.", labels[level], message);
    else if (count == SUMMARY_PROBLEM_LIMIT + 1)
        summary_line(SUMMARY_NOTABLE, "%s: more are in the log.", labels[level]);
}

void log_cpu_error(const char *code, uint32_t apic_id, const char *phase, const char *format, ...)
{
    char place[48], message[MESSAGE_SIZE];
    text_format(place, sizeof(place), "apic=%u phase=%s", apic_id, phase);
    struct text text = text_in(message, sizeof(message));
    TEXT_ADD_VARIADIC(&text, format);
    log_problem(SEVERITY_ERROR, code, place, "%s", message);
}

void log_finding(const struct finding *finding, const char *place)
{
    char offset[32];
    if (finding->has_offset) {
        text_format(offset, sizeof(offset), "offset=%zu", finding->offset);
        place = offset;
    }
    log_problem(finding->severity, finding->code, place, "%s", finding->message);
}

const char *log_first_error(void)
{
    return first_error[0] ? first_error : NULL;
}

void log_end(void)
{
    log_open("end");
    log_keys("verdict=%s records=%u", log_first_error() ? "fail" : "pass", sequence);
    log_close_and_count(&end_records);
}

bool log_has_ended(void)
{
    return end_records || (outgoing.is_due && outgoing.count == &end_records);
}

void log_flush(void)
{
    enter_on_a_new_line();
    reporter_leave();
}
