#include "ucode/files/finding.h"

#include "kernel/lib/string.h"

#define LONGEST_PATH 100

struct text finding_start(struct finding *finding, enum severity severity, const char *code)
{
    *finding = (struct finding){.severity = severity, .code = code};
    return text_in(finding->message, sizeof(finding->message));
}

void finding_add_path(struct text *message, struct bytes path)
{
    size_t shown = smaller(path.size, LONGEST_PATH);
    text_add(message, "%s%.*s", shown < path.size ? "..." : "", (int)shown,
             (const char *)path.data + path.size - shown);
}

void finding_add_file(struct text *message, const char *file)
{
    finding_add_path(message, (struct bytes){(const uint8_t *)file, strlen(file)});
}
