; The timed loops of costs/loops.h. EDI is the count.

%include "kernel/cpu/symbols.inc"

default rel
bits 64

LINE equ 64
PAGE equ 4096
; Past every L1D, and within every L2.
SCRATCH_SIZE equ 128 * 1024
CHAIN_LINKS equ 10
; Prime, so that each load in the loop reads every word in turn.
RING_WORDS equ 13
SPARE_ABORTS equ 100

; Each loop starts a cache line, so that no jump but the one that is meant to touches a boundary.
%macro again 0
align LINE
.again:
%endmacro

%macro repeat 0
    dec edi
    jnz .again
%endmacro

%macro succeed 0
    mov eax, 1
    ret
%endmacro

%macro chain 1+
    again
    times CHAIN_LINKS %1
    sub edi, CHAIN_LINKS
    ja .again
    succeed
%endmacro

%macro plain 1+
    again
    %1
    repeat
    succeed
%endmacro

section .text

; Of two registers, since newer cores add small constants while renaming, in no time.
function loops_add_chain
    chain add eax, edx

function loops_multiply_chain
    chain imul eax, edx

; Over constants, since Ice Lake hands a recent store's value to a load without asking L1D.
function loops_load_chain
    lea rsi, [load_ring]
    xor eax, eax
    chain mov eax, [rsi + rax]

function loops_pointer_chain
    plain mov rsi, [rsi]

function loops_gauge
    imul esi, edi, 6
    again
    times 30 nop dword [rax]
    repeat
align LINE
.jump:
    nop
    dec esi
    jnz .jump
    succeed

function loops_busy
    lea rsi, [scratch]
    again
    add rax, [rsi]
    add rcx, [rsi + LINE]
    mov [rsi + 8 * LINE], rdi
    imul r8, rdi, 77
    xor rdx, [rsi + 2 * LINE]
    add r9, [rsi + 3 * LINE]
    mov [rsi + 9 * LINE], rdi
    repeat
    succeed

function loops_gather_avx2
    lea rsi, [scratch]
    vmovdqu ymm1, [gather_indices]
    again
    vpcmpeqd ymm2, ymm2, ymm2
    vpxor xmm0, xmm0, xmm0
    vpgatherdd ymm0, [rsi + 4 * ymm1], ymm2
    repeat
    vzeroupper
    succeed

function loops_gather_avx512
    lea rsi, [scratch]
    vmovdqu32 zmm1, [gather_indices]
    again
    kxnorw k1, k0, k0
    vpxor xmm0, xmm0, xmm0
    vpgatherdd zmm0{k1}, [rsi + 4 * zmm1]
    repeat
    vzeroupper
    succeed

; An attempt counts whether or not it yields a number, so that no loop waits for entropy.
function loops_rdrand
    plain rdrand rax

function loops_rdseed
    plain rdseed rax

; The same 36 bytes, from a given place in the line. Long NOPs make the legacy decoders the limit.
%macro jump_loop 2
function %1
    jmp %%again
align LINE, int3
    times %2 int3
%%again:
    times 4 nop dword [dword rax + 0]
    dec edi
place %1_instruction
    jnz near %%again
    succeed
%endmacro

jump_loop loops_jump_crossing, 0
jump_loop loops_jump_aligned, 8

; One store to a line that stays in L1D, and one to a line that has left it.
function loops_interleaved_stores
    lea rsi, [scratch]
    xor eax, eax
    again
    mov [rsi + rax], edi
    mov [rsi + 8], edi
    add eax, LINE
    and eax, SCRATCH_SIZE - 1
    repeat
    succeed

; A value goes through memory, past a store whose address is known late. SSBD makes the load wait.
function loops_store_forward
    lea rsi, [scratch]
    xor eax, eax
    again
    imul edx, eax, LINE + 1
    mov [rsi + rdx + LINE], edi
    mov [rsi], ax
    movzx eax, word [rsi]
    repeat
    succeed

; The copy's offset in its page differs from the source's, so that no load seems to follow a store.
%macro movsb_loop 1
    mov eax, edi
    lea r8, [scratch]
    again
    mov rsi, r8
    lea rdi, [r8 + 2 * PAGE + PAGE / 2]
    mov ecx, %1
    rep movsb
    dec eax
    jnz .again
    succeed
%endmacro

function loops_movsb_short
    movsb_loop 32

function loops_movsb_long
    movsb_loop PAGE

function loops_locked_add
    plain lock add [scratch], edi

function loops_pause
    plain pause

function loops_cpuid
    mov r8, rbx
    again
    xor eax, eax
    cpuid
    repeat
    mov rbx, r8
    succeed

; An interrupt or SMI aborts a transaction now and then. With TSX disabled, all abort.
function loops_tsx_commit
    lea esi, [rdi + SPARE_ABORTS]
    again
    xbegin .aborted
    mov [scratch], edi
    xend
    repeat
    succeed
.aborted:
    dec esi
    jnz .again
    xor eax, eax
    ret

function loops_fill
    vmovd xmm0, ecx
    vpshufd xmm0, xmm0, 0
    vinsertf128 ymm0, ymm0, xmm0, 1
    add rdx, rsi
.fill:
    mov rax, rsi
    again
    vmovdqa [rax], ymm0
    vmovdqa [rax + 32], ymm0
    add rax, LINE
    cmp rax, rdx
    jb .again
    dec edi
    jnz .fill
    vzeroupper
    succeed

section .rodata

; A word from each of 16 lines.
gather_indices:
%assign line 0
%rep 16
    dd line * (LINE / 4 + 1)
%assign line line + 1
%endrep

; Each word holds the offset of the next.
align LINE, db 0
load_ring:
%assign link 1
%rep RING_WORDS
    dd 4 * (link % RING_WORDS)
%assign link link + 1
%endrep

section .bss

alignb PAGE
scratch:
    resb SCRATCH_SIZE
