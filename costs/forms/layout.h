/* What forms.asm and C agree on. NASM reads the #define lines. */
#pragma once

/* Instructions in one turn of a form's loop. */
#define FORM_COPIES 16

/* Offsets in union form_state. */
#define STATE_VECTORS 0
#define STATE_MEMORY 320
#define STATE_INTEGERS 576
#define STATE_MASKS 616
#define STATE_FLAGS 656
#define STATE_MXCSR 664

/* The registers that a form needs set up. From FILE_XMM on, each includes the one before. */
#define FILE_INTEGER 0
#define FILE_X87 1
#define FILE_MMX 2
#define FILE_XMM 3
#define FILE_YMM 4
#define FILE_ZMM 5

/* What the vector registers hold while it is timed. A random source has no inputs. */
#define DATA_ZEROS 0
#define DATA_HALVES 1
#define DATA_SINGLES 2
#define DATA_DOUBLES 3
#define DATA_RANDOM_16 16
#define DATA_RANDOM_32 32
#define DATA_RANDOM_64 64

/* A feature is the number of its bit in these CPUID words, laid end to end. */
#define WORD_1_ECX 0
#define WORD_1_EDX 32
#define WORD_7_EBX 64
#define WORD_7_ECX 96
#define WORD_7_EDX 128
#define WORD_7_1_EAX 160
#define WORD_80000001_ECX 192
#define FEATURE_RDRAND (WORD_1_ECX + 30)
#define FEATURE_AVX512BW (WORD_7_EBX + 30)
