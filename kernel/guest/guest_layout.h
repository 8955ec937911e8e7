/* What the guest's code and C both know, shared with NASM. */
#pragma once

/* Offsets in struct line. */
#define LINE_NEXT 0
#define LINE_VALUE 8
#define LINE_SCRATCH 16

/* Offsets in struct guest_clock. */
#define CLOCK_LAST_TSC 8
#define CLOCK_LONGEST_GAP 16
#define CLOCK_BATCHES_LEFT 24

#define TENANT_BATCH_STEPS 16

/* No access reaches it. It is the port that Linux may use for a delay, as nothing is there. */
#define GUEST_PORT 0xED

/* CR8: only vectors from 0xF0 up get through, so firmware's timer and devices stay quiet. */
#define GUEST_TASK_PRIORITY 14

/* How far a step rotates each word of the checksum. */
#define ROTATE_FIRST 7
#define ROTATE_SECOND 13
#define ROTATE_THIRD 29

/* Offsets in struct guest_registers. */
#define SAVED_RAX 0
#define SAVED_RCX 8
#define SAVED_RDX 16
#define SAVED_RSI 24
#define SAVED_RDI 32
#define SAVED_R8 40
#define SAVED_R9 48
#define SAVED_R10 56
#define SAVED_R11 64

#define VMCS_HOST_RSP 0x6C14
#define VMCB_RAX 0x5F8
