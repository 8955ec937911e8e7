/*
 * Encodes a QR code: the bytes become codewords, each block of them gets Reed-Solomon checks, and
 * the interleaved blocks fill the modules that the fixed patterns leave free.
 */
#include "kernel/lib/qr.h"

#include "kernel/lib/string.h"

enum {
    VERSIONS = 40,
    CODEWORD_LIMIT = 3706,
    CHECK_LIMIT = 30,
    BYTE_MODE = 4,
    LEVEL_L = 1,
    /* Readers take any of the eight masks, so we do not score them. This one is a chessboard. */
    MASK = 0,
    TIMING = 6, /* the row and the column of the timing patterns */
    /* The bits of a module. */
    DARK = 1,
    FIXED = 2,
};

/* For each version from 1: its blocks, and the check codewords of each. */
static const uint8_t block_counts[VERSIONS] = {
    1, 1, 1, 1,  1,  2,  2,  2,  2,  4,  4,  4,  4,  4,  6,  6,  6,  6,  7,  8,
    8, 9, 9, 10, 12, 12, 12, 13, 14, 15, 16, 17, 18, 19, 19, 20, 21, 22, 24, 25};
static const uint8_t check_counts[VERSIONS] = {
    7,  10, 15, 20, 26, 18, 20, 24, 30, 18, 20, 24, 26, 30, 22, 24, 28, 30, 28, 28,
    28, 28, 30, 30, 26, 28, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30};

struct shape {
    int version, width;
    int alignments; /* rows of alignment patterns */
    int codewords, blocks, checks, data_codewords;
    int length_bits;
    size_t capacity;
};

static struct shape shape_of(int version)
{
    struct shape shape = {.version = version,
                          .width = 17 + 4 * version,
                          .alignments = version > 1 ? version / 7 + 2 : 0,
                          .blocks = block_counts[version - 1],
                          .checks = check_counts[version - 1],
                          .length_bits = version < 10 ? 8 : 16};
    /* Three finders, the format twice with its dark module, and two timing patterns. */
    int fixed = 3 * 64 + 31 + 2 * (shape.width - 16);
    if (shape.alignments) /* less what they share with the timing patterns */
        fixed += 25 * (shape.alignments * shape.alignments - 3) - 10 * (shape.alignments - 2);
    if (version >= 7)
        fixed += 2 * 18;
    shape.codewords = (shape.width * shape.width - fixed) / 8;
    shape.data_codewords = shape.codewords - shape.blocks * shape.checks;
    shape.capacity = (size_t)(shape.data_codewords - 1 - shape.length_bits / 8);
    return shape;
}

size_t qr_capacity(size_t width)
{
    return width < 21 ? 0 : shape_of((int)smaller((width - 17) / 4, VERSIONS)).capacity;
}

/* Codewords */

/* The mode and the terminator take four bits each, so the bytes between straddle codewords. */
static void pack(uint8_t *words, const struct shape *shape, struct bytes data)
{
    size_t header = (size_t)shape->length_bits / 8;
    size_t end = header + data.size;
    words[0] = BYTE_MODE << 4;
    for (size_t i = 0; i < end; i++) {
        uint8_t byte =
            i < header ? (uint8_t)(data.size >> 8 * (header - 1 - i)) : data.data[i - header];
        words[i] |= byte >> 4;
        words[i + 1] = (uint8_t)(byte << 4);
    }
    for (size_t i = end + 1; i < (size_t)shape->data_codewords; i++)
        words[i] = (i - end) % 2 ? 0xEC : 0x11;
}

/* In GF(256), modulo x^8 + x^4 + x^3 + x^2 + 1. */
static uint8_t multiply(unsigned left, unsigned right)
{
    unsigned product = 0;
    for (; right; right >>= 1, left = left << 1 ^ (left & 0x80 ? 0x11D : 0))
        product ^= right & 1 ? left : 0;
    return (uint8_t)product;
}

/* Divides the block by (x - 2^0)(x - 2^1)..., leaving the remainder in `checks`, which is zero. */
static void compute_checks(uint8_t *checks, int count, const uint8_t *block, int size)
{
    uint8_t generator[CHECK_LIMIT + 1] = {1};
    uint8_t root = 1;
    for (int degree = 1; degree <= count; degree++, root = multiply(root, 2)) {
        for (int i = degree; i; i--)
            generator[i] ^= multiply(generator[i - 1], root);
    }
    for (int word = 0; word < size; word++) {
        uint8_t factor = block[word] ^ checks[0];
        for (int i = 0; i < count; i++)
            checks[i] = checks[i + 1] ^ multiply(generator[i + 1], factor);
    }
}

/* The blocks take turns: first their data, of which the last ones have one more, then checks. */
static void interleave(uint8_t *stream, const struct shape *shape, const uint8_t *words)
{
    int blocks = shape->blocks;
    int size = shape->data_codewords / blocks;
    int short_blocks = blocks - shape->data_codewords % blocks;
    for (int block = 0; block < blocks; block++) {
        bool is_long = block >= short_blocks;
        for (int i = 0; i < size; i++)
            stream[i * blocks + block] = words[i];
        if (is_long)
            stream[size * blocks + block - short_blocks] = words[size];
        uint8_t checks[CHECK_LIMIT + 1] = {0};
        compute_checks(checks, shape->checks, words, size + is_long);
        for (int i = 0; i < shape->checks; i++)
            stream[shape->data_codewords + i * blocks + block] = checks[i];
        words += size + is_long;
    }
}

/* Modules */

static bool is_inside(const struct qr *code, int x, int y)
{
    return x >= 0 && y >= 0 && x < code->width && y < code->width;
}

static void fix(struct qr *code, int x, int y, unsigned dark)
{
    if (is_inside(code, x, y))
        code->modules[y][x] = FIXED | (dark & DARK);
}

/* Nested squares. Bit n of `dark_rings` is the one that lies n modules from the centre. */
static void draw_rings(struct qr *code, int x, int y, int radius, unsigned dark_rings)
{
    for (int ring = radius; ring >= 0; ring--) {
        for (int down = -ring; down <= ring; down++) {
            for (int across = -ring; across <= ring; across++)
                fix(code, x + across, y + down, dark_rings >> ring);
        }
    }
}

/* Even steps back from the far edge; the first gap takes what is left. Version 32 is irregular. */
static int alignment_centre(const struct shape *shape, int index)
{
    int gaps = shape->alignments - 1;
    int last = shape->width - 7;
    int step = shape->version == 32 ? 26 : (last - TIMING + 2 * gaps - 1) / (2 * gaps) * 2;
    return index ? last - (gaps - index) * step : TIMING;
}

static void draw_patterns(struct qr *code, const struct shape *shape)
{
    for (int i = 0; i < code->width; i++) {
        fix(code, i, TIMING, i % 2 == 0);
        fix(code, TIMING, i, i % 2 == 0);
    }
    draw_rings(code, 3, 3, 4, 0xB);
    draw_rings(code, code->width - 4, 3, 4, 0xB);
    draw_rings(code, 3, code->width - 4, 4, 0xB);
    for (int row = 0; row < shape->alignments; row++) {
        for (int column = 0; column < shape->alignments; column++) {
            bool on_finder = !(row && column) && (row + column) % (shape->alignments - 1) == 0;
            if (!on_finder)
                draw_rings(code, alignment_centre(shape, column), alignment_centre(shape, row), 2,
                           0x5);
        }
    }
}

/* `value`, followed by the check bits of a BCH code. */
static unsigned with_checks(unsigned value, unsigned generator, int degree)
{
    unsigned rest = value;
    for (int i = 0; i < degree; i++)
        rest = rest << 1 ^ (rest >> (degree - 1) ? generator : 0);
    return value << degree | rest;
}

static void draw_format_and_version(struct qr *code, int version)
{
    int width = code->width;
    unsigned bits = with_checks(LEVEL_L << 3 | MASK, 0x537, 10) ^ 0x5412;
    /* Each of these steps over a timing pattern. */
    for (int i = 0; i < 8; i++) {
        fix(code, 8, i + (i >= TIMING), bits >> i);
        fix(code, i + (i >= TIMING), 8, bits >> (14 - i));
        fix(code, width - 1 - i, 8, bits >> i);
        fix(code, 8, width - 1 - i, i == 7 ? DARK : bits >> (14 - i));
    }
    bits = with_checks((unsigned)version, 0x1F25, 12);
    for (int i = 0; version >= 7 && i < 18; i++) {
        fix(code, width - 11 + i % 3, i / 3, bits >> i);
        fix(code, i / 3, width - 11 + i % 3, bits >> i);
    }
}

/* Two columns at a time from the right, up and down in turn. */
static void draw_stream(struct qr *code, struct bytes stream)
{
    size_t bit = 0;
    bool upward = true;
    for (int right = code->width - 1; right > 0; right -= 2, upward = !upward) {
        right -= right == TIMING;
        for (int i = 0; i < 2 * code->width; i++) {
            int x = right - i % 2;
            int y = upward ? code->width - 1 - i / 2 : i / 2;
            if (code->modules[y][x] & FIXED)
                continue;
            bool is_set = bytes_u8(stream, bit / 8) & 0x80 >> bit % 8;
            code->modules[y][x] = is_set != ((x + y) % 2 == 0);
            bit++;
        }
    }
}

bool qr_encode(struct qr *code, struct bytes data)
{
    if (data.size > QR_BYTE_LIMIT)
        return false;
    struct shape shape = shape_of(1);
    while (shape.capacity < data.size)
        shape = shape_of(shape.version + 1);

    uint8_t words[CODEWORD_LIMIT] = {0};
    uint8_t stream[CODEWORD_LIMIT];
    pack(words, &shape, data);
    interleave(stream, &shape, words);

    memset(code, 0, sizeof(*code));
    code->width = shape.width;
    draw_patterns(code, &shape);
    draw_format_and_version(code, shape.version);
    draw_stream(code, (struct bytes){stream, (size_t)shape.codewords});
    return true;
}

bool qr_is_dark(const struct qr *code, int x, int y)
{
    return is_inside(code, x, y) && code->modules[y][x] & DARK;
}
