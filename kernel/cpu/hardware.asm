; The real side of kernel/cpu/hardware.h.

%include "kernel/cpu/symbols.inc"
%include "kernel/cpu/x86.inc"

default rel
bits 64

section .text

; MFENCE is not needed: a stamp must follow earlier instructions, not wait for their stores.
function hardware_tsc
    lfence
    rdtsc
    lfence
    shl rdx, 32
    or rax, rdx
    ret

function hardware_relax
    pause
    ret

function hardware_port_read
    mov edx, edi
    xor eax, eax
    cmp esi, 2
    jb .byte
    je .word
    in eax, dx
    ret
.word:
    in ax, dx
    ret
.byte:
    in al, dx
    ret

function hardware_port_write
    mov eax, edx
    mov edx, edi
    cmp esi, 2
    jb .byte
    je .word
    out dx, eax
    ret
.word:
    out dx, ax
    ret
.byte:
    out dx, al
    ret

function hardware_mmio_read
    cmp esi, 2
    jb .byte
    je .word
    mov eax, [rdi]
    ret
.word:
    movzx eax, word [rdi]
    ret
.byte:
    movzx eax, byte [rdi]
    ret

function hardware_mmio_write
    cmp esi, 2
    jb .byte
    je .word
    mov [rdi], edx
    ret
.word:
    mov [rdi], dx
    ret
.byte:
    mov [rdi], dl
    ret

function hardware_flush_caches
    wbinvd
    ret

function hardware_flush_page
    invlpg [rdi]
    ret

function hardware_fence
    mfence
    lfence
    ret

; STI takes effect one instruction late, so a wake-up cannot slip in before HLT.
function hardware_sleep
    sti
    hlt
    cli
    ret

; MONITOR is armed on this CPU's own stack, which nobody writes meanwhile, so an interrupt ends it.
function hardware_mwait
    mov rax, rsp
    xor ecx, ecx
    xor edx, edx
    monitor
    mov eax, edi
    sti
    mwait
    cli
    ret

function hardware_halt
    cli
.again:
    hlt
    jmp .again

function hardware_triple_fault
    push 0
    push 0
    lidt [rsp]
    ud2

function hardware_percpu
    mov rax, [gs:0]
    ret

; QEMU single-steps any page that holds a breakpoint. The instructions that a debugger or the CPU
; model stops at therefore have a page to themselves.
section .text.privileged progbits alloc exec nowrite align=4096

function hardware_cpuid
    mov r8, rbx
    mov eax, edi
    mov ecx, esi
place hardware_cpuid_instruction
    cpuid
    shl rbx, 32
    or rax, rbx
    shl rdx, 32
    or rdx, rcx
    mov rbx, r8
    ret

function hardware_msr_read
    mov ecx, edi
place hardware_rdmsr_instruction
    rdmsr
    mov [rsi], eax
    mov [rsi + 4], edx
    mov eax, 1
    ret

function hardware_set_percpu
    mov rsi, rdi
    mov edi, MSR_GS_BASE
function hardware_msr_write
    mov ecx, edi
    mov eax, esi
    mov rdx, rsi
    shr rdx, 32
place hardware_wrmsr_instruction
    wrmsr
    mov eax, 1
    ret

; A #GP on the instructions above resumes here.
place hardware_rdmsr_refused
    mov qword [rsi], 0
place hardware_wrmsr_refused
    xor eax, eax
    ret

align 4096, int3
