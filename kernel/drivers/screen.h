/* Lines of text on a VGA text screen or a framebuffer. There may be neither. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/lib/qr.h"
#include "kernel/lib/text.h"

enum screen_kind {
    SCREEN_NONE,
    SCREEN_VGA_TEXT,
    SCREEN_FRAMEBUFFER,
};

struct screen_config {
    enum screen_kind kind;
    uint64_t address;
    uint32_t width, height; /* in characters or pixels */
    uint32_t pitch;         /* bytes from one row to the next */
    uint32_t pixel_size;    /* bytes; framebuffer only */
};

void screen_open(const struct screen_config *config);
void screen_clear(void);
/* 0 rows if there is no screen. */
size_t screen_rows(void);
size_t screen_columns(void);
size_t screen_rows_for(const char *line);
/* Adds a line, wrapped; a full screen scrolls. Nothing is drawn until screen_show. */
void screen_print(const char *line);
void screen_show(void);

/* Both at once, for progress on a machine without serial. */
void screen_announce(const char *line);
/* The same for a line that the next one replaces. */
void screen_progress(const char *format, ...) PRINTF_LIKE(1);

/*
 * Clears the screen, and keeps its top right corner free of text. Returns how many bytes a QR code
 * there can hold: 0, with nothing changed, unless it is a framebuffer of some size.
 */
size_t screen_reserve_code(void);
void screen_draw_code(const struct qr *code);

enum {
    FONT_WIDTH = 5,
    FONT_HEIGHT = 8,
};

/* font.c: a small font for printable ASCII. */
bool font_pixel(char character, size_t x, size_t y);
