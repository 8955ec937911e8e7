/* Lays lines out on the screen, and draws the cells that have changed. */
#include "kernel/drivers/screen.h"

#include "kernel/cpu/hardware.h"
#include "kernel/cpu/paging.h"
#include "kernel/lib/string.h"
#include "kernel/reporter.h"

enum {
    COLUMN_LIMIT = 100,
    ROW_LIMIT = 64,
    CELL_WIDTH = FONT_WIDTH + 1,
    CELL_HEIGHT = FONT_HEIGHT + 2,
    VGA_GREY_ON_BLACK = 0x0700,
    /* Text is doubled only while this much still fits. */
    WANTED_COLUMNS = 80,
    WANTED_ROWS = 36,
    /* Beside the code, the same goes for the tables' width, with a third of the screen left. */
    TABLE_COLUMNS = 68,
    /* In pixels. A smaller code would not hold a result. */
    SMALLEST_CODE = 280,
    /* Of the rows that continue a line. */
    HANGING_INDENT = 4,
};

static struct screen_config screen;
static size_t columns, rows, scale, next_row;
static size_t progress_rows; /* at the end, which the next line replaces */
/* The side of the square that is kept for the code, in pixels. */
static size_t code_side;
/* Video memory is slow, and slower to read: only cells that change are written. */
static char wanted[ROW_LIMIT][COLUMN_LIMIT];
static char shown[ROW_LIMIT][COLUMN_LIMIT];

static void erase_framebuffer(void)
{
    uint64_t size = (uint64_t)screen.pitch * screen.height;
    for (uint64_t offset = 0; offset + 4 <= size; offset += 4)
        hardware_mmio_write(screen.address + offset, 4, 0);
    memset(shown, ' ', sizeof(shown));
}

/* How many times this many cells fit, on a part of the screen's width. */
static size_t scale_for(size_t width, size_t wanted_columns)
{
    return larger(1, smaller(width / (CELL_WIDTH * wanted_columns),
                             screen.height / (CELL_HEIGHT * WANTED_ROWS)));
}

static void lay_out(void)
{
    bool pixels = screen.kind == SCREEN_FRAMEBUFFER;
    size_t width = screen.width - code_side;
    columns = smaller(pixels ? width / (CELL_WIDTH * scale) : width, COLUMN_LIMIT);
    rows = smaller(pixels ? screen.height / (CELL_HEIGHT * scale) : screen.height, ROW_LIMIT);
    if (columns <= HANGING_INDENT)
        rows = 0;
    screen_clear();
}

void screen_open(const struct screen_config *config)
{
    bool pixels = config->kind == SCREEN_FRAMEBUFFER;
    uint64_t unit_size = pixels ? config->pixel_size : 2;
    uint64_t size = (uint64_t)config->pitch * config->height;
    if (config->kind == SCREEN_NONE || !unit_size || unit_size > 4 || size > GIB ||
        config->width * unit_size > config->pitch || !paging_map_device(config->address, size))
        return;

    screen = *config;
    scale = scale_for(screen.width, WANTED_COLUMNS);
    code_side = 0;
    if (pixels)
        erase_framebuffer();
    lay_out();
}

void screen_clear(void)
{
    memset(wanted, ' ', sizeof(wanted));
    next_row = progress_rows = 0;
}

size_t screen_columns(void)
{
    return columns;
}

size_t screen_rows(void)
{
    return rows;
}

/* How much of `line` goes into a row: whole sentences if it can, else whole words. */
static size_t row_length(const char *line, size_t room)
{
    size_t sentences = 0, words = 0;
    for (size_t i = 0; i <= room; i++) {
        if (!line[i])
            return i;
        if (!i || line[i] != ' ' || line[i - 1] == ' ')
            continue;
        words = i;
        if (line[i - 1] == '.' || line[i - 1] == ';')
            sentences = i;
    }
    return sentences ? sentences : words ? words : room;
}

static void add_row(size_t indent, const char *text, size_t length)
{
    if (next_row == rows)
        memmove(wanted, wanted + 1, --next_row * sizeof(wanted[0]));
    memset(wanted[next_row], ' ', sizeof(wanted[0]));
    memcpy(wanted[next_row++] + indent, text, length);
}

/* Gives the number of rows. */
static size_t wrap(const char *line, bool adds_rows)
{
    size_t count = 0;
    for (; rows && (!count || *line); count++) {
        size_t indent = count ? HANGING_INDENT : 0;
        size_t length = row_length(line, columns - indent);
        if (adds_rows)
            add_row(indent, line, length);
        line += length + (line[length] == ' ');
    }
    return count;
}

size_t screen_rows_for(const char *line)
{
    return wrap(line, false);
}

void screen_print(const char *line)
{
    for (; progress_rows; progress_rows--)
        memset(wanted[--next_row], ' ', sizeof(wanted[0]));
    wrap(line, true);
}

/* White and black are all ones and all zeros in every pixel format. */
static void draw_pixel(uint64_t address, bool lit)
{
    uint32_t value = lit ? UINT32_MAX : 0;
    if (screen.pixel_size != 3) {
        hardware_mmio_write(address, screen.pixel_size, value);
        return;
    }
    for (unsigned byte = 0; byte < 3; byte++)
        hardware_mmio_write(address + byte, 1, value);
}

static void draw_cell(size_t row, size_t column, char character)
{
    if (screen.kind == SCREEN_VGA_TEXT) {
        hardware_mmio_write(screen.address + row * screen.pitch + column * 2, 2,
                            VGA_GREY_ON_BLACK | (uint8_t)character);
        return;
    }
    uint64_t corner = screen.address + scale * (row * CELL_HEIGHT * screen.pitch +
                                                column * CELL_WIDTH * screen.pixel_size);
    for (size_t y = 0; y < FONT_HEIGHT * scale; y++) {
        for (size_t x = 0; x < FONT_WIDTH * scale; x++)
            draw_pixel(corner + y * screen.pitch + x * screen.pixel_size,
                       font_pixel(character, x / scale, y / scale));
    }
}

void screen_show(void)
{
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            if (shown[row][column] != wanted[row][column])
                draw_cell(row, column, wanted[row][column]);
            shown[row][column] = wanted[row][column];
        }
    }
}

void screen_announce(const char *line)
{
    reporter_enter();
    screen_print(line);
    screen_show();
    reporter_leave();
}

void screen_progress(const char *format, ...)
{
    if (!rows)
        return;
    char line[COLUMN_LIMIT];
    struct text text = text_in(line, sizeof(line));
    TEXT_ADD_VARIADIC(&text, format);
    screen_announce(line);
    progress_rows = smaller(screen_rows_for(line), rows);
}

/* Three pixels to a module survive a remote console's JPEG; small screens must do with two. */
static size_t smallest_module(void)
{
    return code_side < 400 ? 2 : larger(3, code_side / 170);
}

size_t screen_reserve_code(void)
{
    size_t largest = smaller(screen.width / 2, screen.height);
    if (screen.kind != SCREEN_FRAMEBUFFER || largest < SMALLEST_CODE)
        return 0;
    screen_clear();
    screen_show();
    scale = scale_for(screen.width - screen.width / 3, TABLE_COLUMNS);
    size_t spare = screen.width - scale * CELL_WIDTH * TABLE_COLUMNS;
    code_side = smaller(largest, larger(spare, SMALLEST_CODE));
    lay_out();
    return qr_capacity(code_side / smallest_module() - 2 * (size_t)QR_QUIET_ZONE);
}

void screen_draw_code(const struct qr *code)
{
    size_t modules = (size_t)code->width + 2 * (size_t)QR_QUIET_ZONE;
    size_t module = code_side / modules;
    size_t side = module * modules;
    uint64_t corner = screen.address + (screen.width - side) * screen.pixel_size;
    for (size_t y = 0; y < side; y++) {
        for (size_t x = 0; x < side; x++)
            draw_pixel(corner + y * screen.pitch + x * screen.pixel_size,
                       !qr_is_dark(code, (int)(x / module) - QR_QUIET_ZONE,
                                   (int)(y / module) - QR_QUIET_ZONE));
    }
}
