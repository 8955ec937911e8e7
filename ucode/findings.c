/* A finding about an option, a file or a choice, as a record. */
#include "ucode/findings.h"

#include "kernel/log.h"

void findings_log(const struct finding *finding, const char *place)
{
    static const enum log_level levels[] = {
        [SEVERITY_NOTE] = LOG_NOTE, [SEVERITY_WARNING] = LOG_WARNING, [SEVERITY_ERROR] = LOG_ERROR};
    char offset[32];
    if (finding->has_offset) {
        text_format(offset, sizeof(offset), "offset=%zu", finding->offset);
        place = offset;
    }
    log_problem(levels[finding->severity], finding->code, place, "%s", finding->message);
}
