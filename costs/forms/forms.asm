; The real side of costs/forms/forms.h: runs a form, and has macros.inc make table.inc into code.

%include "kernel/cpu/symbols.inc"
%include "costs/forms/layout.inc"

default rel
bits 64

; A form has registers 0 to 7 of each kind as destinations, and 8 to 10 as sources. Slots 0 and 1
; of the state go into the even and odd destinations, and slots 2 to 4 into the sources.
%macro load_vectors 2
%assign number 0
%rep 11
    %1 %2%[number], [rsi + STATE_VECTORS + 64 * (number < 8 ? number % 2 : number - 6)]
%assign number number + 1
%endrep
%endmacro

; MMX and the masks have only eight registers, of which the last two are the sources.
%macro load_eight 4
%assign number 0
%rep 8
    %1 %2%[number], [rsi + %3 + %4 * (number < 6 ? number % 2 : number - 4)]
%assign number number + 1
%endrep
%endmacro

%macro load_flags_and_call 0
    push qword [rsi + STATE_FLAGS]
    popfq
    call [rbp - 48]
    pushfq
    pop qword [rdi + STATE_FLAGS]
%endmacro

%macro run_with_vectors 2
    ldmxcsr [rsi + STATE_MXCSR]
    load_vectors %1, %2
    load_flags_and_call
    %1 [rdi + STATE_VECTORS], %{2}0
    %1 [rdi + STATE_VECTORS + 64], %{2}1
    stmxcsr [rdi + STATE_MXCSR]
%endmacro

section .text

; A form keeps RSI (the inputs), RDI (the outputs) and RBP, and counts its turns in R15D.
function forms_run
    push rbp
    mov rbp, rsp
    push rbx
    push r12
    push r13
    push r14
    push r15
    lea rax, [forms_code]
    movsxd rcx, ecx
    add rax, rcx
    push rax
    push rdx
    mov r15d, r8d
    mov rax, [rsi + STATE_INTEGERS]
%assign number 8
%rep 7
    mov r%[number], [rsi + STATE_INTEGERS + 8]
%assign number number + 1
%endrep
    mov rbx, [rsi + STATE_INTEGERS + 16]
    mov rcx, [rsi + STATE_INTEGERS + 24]
    mov rdx, [rsi + STATE_INTEGERS + 32]
%define file byte [rbp - 56]
    cmp file, FILE_X87
    jb .integer
    je .x87
    cmp file, FILE_XMM
    jb .mmx
    je .xmm
    cmp file, FILE_YMM
    je .ymm
    load_eight kmovq, k, STATE_MASKS, 8
    run_with_vectors vmovups, zmm
    kmovq [rdi + STATE_MASKS], k0
    kmovq [rdi + STATE_MASKS + 8], k1
    jmp .ran
.ymm:
    run_with_vectors vmovups, ymm
    jmp .ran
.xmm:
    run_with_vectors movups, xmm
    jmp .ran
.mmx:
    load_eight movq, mm, STATE_VECTORS, 64
    load_flags_and_call
    movq [rdi + STATE_VECTORS], mm0
    jmp .ran
.x87:
    fninit
    fld qword [rsi + STATE_VECTORS + 128]
    fld qword [rsi + STATE_VECTORS]
    load_flags_and_call
    fstp tword [rdi + STATE_VECTORS]
    fstp tword [rdi + STATE_VECTORS + 64]
    jmp .ran
.integer:
    load_flags_and_call
.ran:
    mov [rdi + STATE_INTEGERS], rax
    mov [rdi + STATE_INTEGERS + 8], r8
    mov [rdi + STATE_INTEGERS + 16], rbx
    mov [rdi + STATE_INTEGERS + 24], rcx
    mov [rdi + STATE_INTEGERS + 32], rdx
    mov eax, 1
    jmp clean_up

place forms_trapped
    xor eax, eax
clean_up:
    lea rsp, [rbp - 56]
    cmp file, FILE_YMM
    jb .narrow
    vzeroupper
.narrow:
    cmp file, FILE_MMX
    ja .return
    cmp file, FILE_INTEGER
    je .return
    emms
.return:
    add rsp, 16
    pop r15
    pop r14
    pop r13
    pop r12
    pop rbx
    pop rbp
    ret
%undef file

fill_integer_scheduler:
    times 128 add r14d, r14d
    ret

align 64
place forms_code

section .rodata.form_names progbits alloc noexec nowrite align=1
place forms_names

section .rodata align=64
gather_indices:
    db 0, 17, 34, 51, 4, 21, 38, 55, 8, 25, 42, 59, 12, 29, 46, 61
place forms

%include "costs/forms/macros.inc"
%include "costs/forms/table.inc"

section .rodata
place forms_count
    dd form_count
