/* `ask=`: waits for one checksummed line of options on the serial ports. */
#include "kernel/ask.h"

#include "kernel/cpu/clock.h"
#include "kernel/drivers/console.h"
#include "kernel/lib/checksum.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"

/*
 * A console may have missed the question. Nothing is received while it is sent again, so the period
 * is out of step with a host that repeats its answer every second.
 */
#define REPEAT_MS 1300

#define ANSWER_START LOG_MAGIC " 0 options"
#define START_LENGTH (sizeof(ANSWER_START) - 1)
#define CHECKSUM_LENGTH (sizeof(" *12345678") - 1)

static bool percent_decode(struct word encoded, char *answer)
{
    struct text text = text_in(answer, CMDLINE_SIZE);
    for (size_t i = 0; i < encoded.length; i++) {
        uint64_t byte = (uint8_t)encoded.text[i];
        if (byte == '%') {
            if (encoded.length - i < 3 ||
                !word_number((struct word){encoded.text + i + 1, 2}, 16, UINT8_MAX, &byte))
                return false;
            i += 2;
        }
        if (!byte)
            return false;
        text_put(&text, (char)byte);
    }
    return true;
}

static bool decode(const struct ask_line *line, char *answer)
{
    if (line->length < START_LENGTH + CHECKSUM_LENGTH)
        return false;
    struct word body = {line->text, line->length - CHECKSUM_LENGTH};
    char checksum[CHECKSUM_LENGTH + 1];
    text_format(checksum, sizeof(checksum), " *%08x", crc32_add(0, body.text, body.length));
    if (memcmp(body.text + body.length, checksum, CHECKSUM_LENGTH) != 0)
        return false;
    return word_strip(&body, ANSWER_START) && (word_strip(&body, " ") || !body.length) &&
           percent_decode(body, answer);
}

bool ask_receive(struct ask_line *line, char byte, char answer[CMDLINE_SIZE])
{
    if (byte == '\r' || byte == '\n') {
        bool valid = decode(line, answer);
        line->length = 0;
        return valid;
    }
    /* A full line is noise, except perhaps for the start of an answer at its end. */
    if (line->length == sizeof(line->text)) {
        memmove(line->text, line->text + line->length - START_LENGTH, START_LENGTH);
        line->length = START_LENGTH;
    }
    line->text[line->length++] = byte;

    /* Whatever came before the start of an answer is dropped. */
    if (line->length > START_LENGTH &&
        !memcmp(line->text + line->length - START_LENGTH, ANSWER_START, START_LENGTH)) {
        memcpy(line->text, ANSWER_START, START_LENGTH);
        line->length = START_LENGTH;
    }
    return false;
}

bool ask_for_options(uint32_t seconds, char answer[CMDLINE_SIZE])
{
    static struct ask_line lines[CONSOLE_PORT_LIMIT];

    log_record("ask", "seconds=%u", seconds);
    uint64_t deadline = clock_deadline_ms(seconds * UINT64_C(1000));
    uint64_t next_repeat = clock_deadline_ms(REPEAT_MS);
    while (!clock_has_passed(deadline)) {
        if (clock_has_passed(next_repeat)) {
            log_repeat();
            next_repeat = clock_deadline_ms(REPEAT_MS);
        }
        for (size_t port = 0; port < console_port_count(); port++) {
            char byte;
            if (console_get(port, &byte) && ask_receive(&lines[port], byte, answer)) {
                log_record("answer", "options=%s", answer);
                return true;
            }
        }
    }
    log_note("no-answer", "no options arrived within %u s, so the command line stands", seconds);
    return false;
}
