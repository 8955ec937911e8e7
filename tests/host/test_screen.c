/* Draws into an array, in place of the fake machine's devices. */
#include <string.h>

#include "kernel/cpu/paging.h"
#include "kernel/drivers/screen.h"
#include "kernel/reporter.h"
#include "tests/support/unit.h"

#define ADDRESS 0x80000000

static uint8_t video[8 * MIB];
static size_t mapped, writes;

bool paging_map_device(uint64_t address, uint64_t size)
{
    assert_int_equal(address, ADDRESS);
    mapped = smaller(size, sizeof(video));
    return true;
}

void hardware_mmio_write(uint64_t address, unsigned width, uint32_t value)
{
    assert_true(width == 1 || width == 2 || width == 4);
    assert_in_range(address, ADDRESS, ADDRESS + mapped - width);
    memcpy(video + (address - ADDRESS), &value, width);
    writes++;
}

bool reporter_enter(void)
{
    return true;
}

void reporter_leave(void)
{
}

static void open_text(uint32_t rows)
{
    screen_open(&(struct screen_config){SCREEN_VGA_TEXT, ADDRESS, 80, rows, .pitch = 160});
}

static const char *row_text(size_t row)
{
    static char text[81];
    size_t length = 0;
    for (size_t column = 0; column < 80; column++) {
        text[column] = (char)video[row * 160 + column * 2];
        length = text[column] == ' ' ? length : column + 1;
    }
    text[length] = '\0';
    return text;
}

/* First, while no screen has been opened. */
static void impossible_screens_are_left_alone(void **state)
{
    (void)state;
    static const struct screen_config configs[] = {
        {.kind = SCREEN_NONE},
        {SCREEN_FRAMEBUFFER, ADDRESS, 640, 480, 2560, 0},
        {SCREEN_FRAMEBUFFER, ADDRESS, 640, 480, 5120, 8},
        {SCREEN_FRAMEBUFFER, ADDRESS, 640, 480, 640, 4},
        {SCREEN_FRAMEBUFFER, ADDRESS, 640, UINT32_MAX, 2560, 4},
        {SCREEN_VGA_TEXT, ADDRESS, 0, 25, 160, 0},
    };
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        screen_open(&configs[i]);
        screen_announce("Hello");
        assert_int_equal(writes, 0);
    }
}

static void lines_wrap_at_sentences_or_spaces(void **state)
{
    (void)state;
    char line[200] = "";
    memset(line, 'a', 170);
    line[70] = ' ';
    open_text(25);
    screen_announce(line);
    assert_int_equal(strlen(row_text(0)), 70);
    assert_int_equal(strlen(row_text(1)), 80);
    assert_int_equal(strlen(row_text(2)), 4 + 23);
    assert_string_equal(row_text(3), "");

    screen_announce(
        "  Updated 0x200003a -> 0x200005e on 72 of 72 threads. It may be loaded under a "
        "running OS.");
    assert_string_equal(row_text(4), "    It may be loaded under a running OS.");
}

static void only_changed_cells_are_written(void **state)
{
    (void)state;
    open_text(25);
    screen_announce("Run 0");
    writes = 0;
    screen_clear();
    screen_announce("Run 1");
    assert_int_equal(writes, 1);
}

static void progress_takes_one_row_and_the_next_line_replaces_it(void **state)
{
    (void)state;
    open_text(3);
    screen_announce("Run 0");
    screen_progress("round %u", 10);
    screen_progress("round %u", 9);
    assert_string_equal(row_text(1), "round 9");
    for (const char *const *line = (const char *[]){"Run 1", "Run 2", "Run 3", NULL}; *line; line++)
        screen_announce(*line);
    assert_string_equal(row_text(0), "Run 1");
    assert_string_equal(row_text(2), "Run 3");
}

static void assert_shows_letter(const struct screen_config *config, size_t scale, char letter)
{
    for (size_t y = 0; y < 32; y++) {
        for (size_t byte = 0; byte < 32 * config->pixel_size; byte++) {
            size_t x = byte / config->pixel_size;
            bool lit = x < FONT_WIDTH * scale && y < FONT_HEIGHT * scale &&
                       font_pixel(letter, x / scale, y / scale);
            assert_int_equal(video[y * config->pitch + byte], lit ? 0xFF : 0);
        }
    }
}

static void every_pixel_size_is_drawn_within_bounds(void **state)
{
    (void)state;
    static const struct {
        struct screen_config config;
        size_t scale;
    } rows[] = {
        {{SCREEN_FRAMEBUFFER, ADDRESS, 320, 200, 320, 1}, 1},
        {{SCREEN_FRAMEBUFFER, ADDRESS, 640, 480, 1400, 2}, 1},
        {{SCREEN_FRAMEBUFFER, ADDRESS, 800, 600, 2400, 3}, 1},
        {{SCREEN_FRAMEBUFFER, ADDRESS, 1024, 768, 4096, 4}, 2},
    };
    static char flood[8000];
    memset(flood, '#', sizeof(flood) - 1);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        memset(video, 0x55, sizeof(video));
        screen_open(&rows[i].config);
        screen_announce("F");
        assert_shows_letter(&rows[i].config, rows[i].scale, 'F');
        screen_announce(flood);
    }
}

static void the_code_stands_clear_of_the_text_on_every_display(void **state)
{
    (void)state;
    static const struct {
        uint32_t width, height;
        size_t scale, module;
    } rows[] = {
        {640, 480, 1, 2},  {800, 600, 1, 2},   {1024, 768, 1, 3},
        {1280, 800, 2, 3}, {1920, 1080, 3, 4}, {3840, 2160, 6, 8},
    };
    static char flood[8000];
    static struct qr code;
    memset(flood, 'F', sizeof(flood) - 1);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint32_t width = rows[i].width;
        struct screen_config config = {SCREEN_FRAMEBUFFER, ADDRESS, width,
                                       rows[i].height,     width,   1};
        screen_open(&config);
        screen_announce(flood);
        size_t capacity = screen_reserve_code();
        assert_in_range(capacity, 1500, QR_BYTE_LIMIT);
        assert_true(qr_encode(&code, (struct bytes){(uint8_t *)flood, capacity}));
        screen_draw_code(&code);
        screen_announce("F");
        assert_shows_letter(&config, rows[i].scale, 'F');
        screen_announce(flood);

        size_t module = rows[i].module, side = module * (size_t)(code.width + 8);
        for (size_t pixel = 0; pixel < side * side; pixel++) {
            size_t x = pixel % side, y = pixel / side;
            bool dark = qr_is_dark(&code, (int)(x / module) - 4, (int)(y / module) - 4);
            assert_int_equal(video[(y + 1) * width - side + x], dark ? 0 : 0xFF);
        }
    }
}

static void text_mode_and_tiny_screens_have_no_code(void **state)
{
    (void)state;
    open_text(25);
    assert_int_equal(screen_reserve_code(), 0);
    screen_open(&(struct screen_config){SCREEN_FRAMEBUFFER, ADDRESS, 320, 200, 320, 1});
    assert_int_equal(screen_reserve_code(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_screens_are_left_alone),
        cmocka_unit_test(lines_wrap_at_sentences_or_spaces),
        cmocka_unit_test(only_changed_cells_are_written),
        cmocka_unit_test(progress_takes_one_row_and_the_next_line_replaces_it),
        cmocka_unit_test(every_pixel_size_is_drawn_within_bounds),
        cmocka_unit_test(the_code_stands_clear_of_the_text_on_every_display),
        cmocka_unit_test(text_mode_and_tiny_screens_have_no_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
