/* Each package's staging mailbox. It checks every word that it is sent. */
#include <string.h>

#include "tests/fake/state.h"

#define KIND 0x000B8086
#define GO BIT(31)
#define READY BIT(31)
#define FINISHED UINT32_MAX

enum {
    CONTROL = 0,
    STATUS = 4,
    WRITE_DATA = 8,
    READ_DATA = 12,

    ABORT = 1,
    ERROR = 4,
    COMMAND_LOAD = 3,
    HEAD_WORDS = 4,
    CHUNK_SIZE = 4096,
    ACCESS_TICKS = 200,
    PACKAGE_LIMIT = 8,
};

static struct mailbox {
    bool was_reset, has_repeated;
    uint32_t request[HEAD_WORDS + CHUNK_SIZE / 4];
    size_t request_words;
    uint32_t reply[HEAD_WORDS];
    size_t reply_position;
    uint32_t status, offset;
    uint64_t last_asked; /* the time of the latest GO, or read of the status */
    struct bytes update;
} mailboxes[PACKAGE_LIMIT];

bool fake_is_staged(uint32_t package, struct bytes update)
{
    if (package >= PACKAGE_LIMIT || mailboxes[package].offset != FINISHED)
        return false;
    return !memcmp(mailboxes[package].update.data, update.data, update.size);
}

static bool continues(const struct mailbox *mailbox, struct bytes update)
{
    size_t size = smaller(CHUNK_SIZE, update.size - mailbox->offset);
    if (update.size <= mailbox->offset || mailbox->request_words != HEAD_WORDS + size / 4)
        return false;
    const uint32_t head[HEAD_WORDS] = {KIND, (uint32_t)mailbox->request_words, COMMAND_LOAD, 0};
    return !memcmp(mailbox->request, head, sizeof(head)) &&
           !memcmp(mailbox->request + HEAD_WORDS, update.data + mailbox->offset, size);
}

static uint32_t next_offset(struct mailbox *mailbox)
{
    enum fake_staging habit = fake.machine.staging;
    if (mailbox->offset && (habit == MAILBOX_REPEATS_FOR_EVER ||
                            (habit == MAILBOX_REPEATS_ONCE && !mailbox->has_repeated))) {
        mailbox->has_repeated = true;
        return mailbox->offset;
    }
    if (habit == MAILBOX_WILD_OFFSET)
        return (uint32_t)mailbox->update.size;
    uint32_t next = mailbox->offset + CHUNK_SIZE;
    return next < mailbox->update.size ? next : FINISHED;
}

static void answer(struct mailbox *mailbox)
{
    for (size_t i = 0; !mailbox->offset && i < COUNT_OF(fake.updates); i++) {
        if (continues(mailbox, fake.updates[i]))
            mailbox->update = fake.updates[i];
    }
    if (!mailbox->was_reset || !continues(mailbox, mailbox->update))
        fake_break("a staging request that the mailbox did not ask for");

    enum fake_staging habit = fake.machine.staging;
    mailbox->offset = next_offset(mailbox);
    mailbox->last_asked = fake.now;
    mailbox->request_words = 0;
    mailbox->reply_position = 0;
    mailbox->reply[0] = KIND;
    mailbox->reply[1] = HEAD_WORDS;
    mailbox->reply[2] = mailbox->offset;
    mailbox->reply[3] = habit == MAILBOX_REPLY_ERROR ? ERROR : 0;
    if (habit != MAILBOX_NEVER_READY)
        mailbox->status = READY | (habit == MAILBOX_STATUS_ERROR ? ERROR : 0);
}

void fake_staging_register(uint64_t offset, bool write, uint32_t *value)
{
    if (offset / PAGE_SIZE != fake_self->package || fake_self->package >= PACKAGE_LIMIT)
        fake_break("staging through another package's mailbox");
    struct mailbox *mailbox = &mailboxes[fake_self->package];
    offset %= PAGE_SIZE;
    if (!write) {
        fake_observe(ACCESS_TICKS);
        if (offset == STATUS && fake.now - mailbox->last_asked < FAKE_MS * 99 / 100)
            fake_break("a read of the staging status without a millisecond's wait");
        if (offset == STATUS)
            mailbox->last_asked = fake.now;
        *value = offset == STATUS ? mailbox->status
                                  : mailbox->reply[mailbox->reply_position % HEAD_WORDS];
        return;
    }
    fake_act(ACCESS_TICKS);
    if (fake.cpus_in_window)
        fake_break("staging inside the window");
    if (offset == CONTROL && *value & ABORT)
        *mailbox = (struct mailbox){.was_reset = true};
    else if (offset == CONTROL && *value & GO)
        answer(mailbox);
    else if (offset == READ_DATA)
        mailbox->reply_position++;
    else if (offset == WRITE_DATA && mailbox->request_words < COUNT_OF(mailbox->request))
        mailbox->request[mailbox->request_words++] = *value;
}
