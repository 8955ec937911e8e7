/* A small font for printable ASCII. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    FONT_WIDTH = 5,
    FONT_HEIGHT = 8,
};

bool font_pixel(char character, size_t x, size_t y);
