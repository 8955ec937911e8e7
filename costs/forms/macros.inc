; The language of table.inc. Each form becomes a row of `forms`, and two pieces of code: its check,
; which runs it once on distinct registers, and its loop, which is timed.

%assign form_count 0

%define THROUGHPUT 0
%define LATENCY 1

; ---- Settings, which hold until they are set again. `family` resets the next four. ----

%macro family 1
section .rodata.form_names
%%name: db %1, 0
%xdefine FAMILY %%name
    flags OSZAPC
    data ZEROS
    immediate 5
%assign IS_UNPACED 0
%endmacro

; The flags that the manuals define afterwards, which includes those that stay as they were.
%macro flags 1
%assign FLAGS 0
%assign %%place 1
%defstr %%letters %1
%strlen %%count %%letters
%rep %%count
%substr %%letter %%letters %%place
%assign FLAGS FLAGS | (%%letter == 'C') | (%%letter == 'P') << 2 | (%%letter == 'A') << 4 | \
    (%%letter == 'Z') << 6 | (%%letter == 'S') << 7 | (%%letter == 'O') << 11
%assign %%place %%place + 1
%endrep
%endmacro

%macro data 1
%assign DATA DATA_%1
%endmacro

%macro immediate 1
%assign IMMEDIATE %1
%endmacro

; A CPU may do these in no time, which a paced loop would hide.
%macro unpaced 0
%assign IS_UNPACED 1
%endmacro

; One encoding: its register file, and the features that it needs.
%macro on 1-3 BASE, BASE
%assign FILE FILE_%1
%assign NEED %2
%assign ALSO %3
%assign HAS_WIDTHS 0
%endmacro

; Several encodings, with what each needs or NO: MMX, SSE, and 128, 256 and 512 bits with a prefix.
; If there is an SSE one, the table gives the mnemonic without its V.
%macro in_each 5
%assign NEED_0 %1
%assign NEED_1 %2
%assign NEED_2 %3
%assign NEED_3 %4
%assign NEED_4 %5
%assign HAS_WIDTHS 1
%assign FILE FILE_XMM
%endmacro

; General-purpose registers from one size to another, and what they need.
%macro integers 2-3 BASE
%define %%need(size) (size >= %1 && size <= %2 ? %3 : NO)
    in_each %%need(8), %%need(16), %%need(32), %%need(64), NO
%assign FILE FILE_INTEGER
%assign ALSO BASE
%endmacro

%macro evex 1
    in_each NO, NO, %1, %1, %1
%endmacro

; ---- Operands. KIND_n is register n of that kind; as memory, a destination is an output. ----

; Defines PREFIX_0, PREFIX_1 and so on.
%macro numbered 2-*
%define %%prefix %1
%assign %%number 0
%rep %0 - 1
%rotate 1
%xdefine %[%%prefix]_%[%%number] %1
%assign %%number %%number + 1
%endrep
%endmacro

numbered r8, al, r8b, r9b, r10b, r11b, r12b, r13b, r14b, bl, cl, dl
numbered r16, ax, r8w, r9w, r10w, r11w, r12w, r13w, r14w, bx, cx, dx
numbered r32, eax, r8d, r9d, r10d, r11d, r12d, r13d, r14d, ebx, ecx, edx
numbered r64, rax, r8, r9, r10, r11, r12, r13, r14, rbx, rcx, rdx
numbered mm, mm0, mm1, mm2, mm3, mm4, mm5, mm0, mm1, mm6, mm7
numbered k, k0, k1, k2, k3, k4, k5, k0, k1, k6, k7
numbered st, st0, st0, st0, st0, st0, st0, st0, st0, st1

%define slot(n, size) [rdi * (n < 8) + rsi * (n >= 8) + STATE_MEMORY + (n < 8) * n * size % 256]
%assign number 0
%rep 11
%xdefine xmm_%[number] xmm%[number]
%xdefine ymm_%[number] ymm%[number]
%xdefine zmm_%[number] zmm%[number]
%xdefine m_%[number] slot(number, 64)
%xdefine m8_%[number] byte slot(number, 8)
%xdefine m16_%[number] word slot(number, 8)
%xdefine m32_%[number] dword slot(number, 8)
%xdefine m64_%[number] qword slot(number, 8)
%xdefine m128_%[number] oword slot(number, 16)
%xdefine m256_%[number] yword slot(number, 32)
%xdefine m512_%[number] zword slot(number, 64)
%define cl_%[number] cl
%define one_%[number] 1
%define imm8_%[number] IMMEDIATE
%define imm64_%[number] 0x123456789ABCDEF0
%assign number number + 1
%endrep

; Kinds that follow the encoding: v is its vector, n a source that only a prefix adds, h half of v,
; x at most an XMM register, and mv, mh, mq and me memory of all of v, down to an eighth of it.
; With `integers`, r is the register and mr memory of its size.
numbered by_width_v, mm, xmm, xmm, ymm, zmm
numbered by_width_n, none, none, xmm, ymm, zmm
numbered by_width_h, mm, xmm, xmm, xmm, ymm
numbered by_width_x, mm, xmm, xmm, xmm, xmm
numbered by_width_mv, m64, m128, m128, m256, m512
numbered by_width_mh, m32, m64, m64, m128, m256
numbered by_width_mq, m16, m32, m32, m64, m128
numbered by_width_me, m8, m16, m16, m32, m64
numbered by_width_r, r8, r16, r32, r64
numbered by_width_mr, m8, m16, m32, m64

; ---- One form, written out: `form`, its check, `timed`, any set-up, and `repeat`. ----

%macro form 2
%push form
section .rodata.form_names
%$name: db %1, 0
section .rodata
    dd %$name - forms_names, FAMILY - forms_names
    dd %$check - forms_code, %$loop - forms_code, %$paced - forms_code
    dw FLAGS
    db NEED & 0xFF, ALSO & 0xFF, FILE, DATA, %2, 0
%assign form_count form_count + 1
section .text
%$check:
%endmacro

%macro timed 0
    ret
%$loop:
%endmacro

; The loop's jump starts a 32-byte block, so that the jump erratum's update slows no form by it.
%macro begin_loop 0
    jmp near %$again
    times (forms_code - $ - (%$end - %$again)) & 31 int3
%$again:
%endmacro

; Takes the period of a chain that needs a paced loop too.
%macro end_loop 0-1
%$end:
    dec r15d
    jnz near %$again
    ret
%if %0
    paced_loop %1
%else
%$paced equ %$loop
%endif
%pop
%endmacro

; Zen 5 adds a cycle to the quickest vector instructions while their scheduler is full, as a long
; chain makes it. This loop holds dispatch to one copy a cycle, by keeping the integer scheduler
; full in its place. It would disturb a narrower core.
%macro paced_loop 1
%$paced:
    imul r15d, FORM_COPIES / 4
    call fill_integer_scheduler
%%again:
%assign %%copy 0
%rep 4
    COPY_%[%%copy]
    add r14d, r14d
    lea r13d, [r14 + r14]
    lea r12d, [r14 + r14]
%assign %%copy (%%copy + 1) % %1
%endrep
    dec r15d
    jnz %%again
    ret
%endmacro

; The instructions of one operation.
%macro once 1-*
%rep %0
    %1
%rotate 1
%endrep
%endmacro

%macro repeat 1-*
    begin_loop
%rep FORM_COPIES * %0
    %1
%rotate 1
%endrep
    end_loop
%endmacro

; A form whose check is one operation of its loop: name, kind, instructions.
%macro sequence 3-*
    form {%1}, %2
%rep FORM_COPIES + 1
%rotate 2
%rep %0 - 2
    %1
%rotate 1
%endrep
%ifndef %$is_timed
%define %$is_timed
    timed
    begin_loop
%endif
%endrep
    end_loop
%endmacro

; ---- Forms by rule: SHAPE {operands}, mnemonics. ----

; Each shape gives the register of operand `place`, counted from 0, in copy `copy` of the loop.
%define register_in_check(place, copy) (place ? 7 + place : 0)

; Latency. The result feeds every source, so the slowest path through the instruction counts.
%define register_in_chain(place, copy) 0
%macro chain 2+
    each_mnemonic chain, 1, LATENCY, {%1}, %2
%endmacro

; Latency through two registers in turn, where one alone would make an idiom or a no-op.
%define register_in_cross(place, copy) (place == OPERANDS - 1 ? 1 - copy : copy)
%macro cross 2+
    each_mnemonic cross, 2, LATENCY, {%1}, %2
%endmacro

; Latency with a last operand that stays as it is, such as a divisor.
%define register_in_steady(place, copy) (place == OPERANDS - 1 ? 8 : 0)
%macro steady 2+
    each_mnemonic steady, 1, LATENCY, {%1}, %2
%endmacro

; Throughput, into eight destinations in turn: for loads, stores, and results of another kind.
%define register_in_stream(place, copy) (place ? 7 + place : copy)
%macro stream 2+
    each_mnemonic stream, 8, THROUGHPUT, {%1}, %2
%endmacro

; Throughput with one register throughout, which a CPU may know to need no input.
%define register_in_idiom(place, copy) 0
%macro idiom 2+
%define SUFFIX "/same"
    each_mnemonic idiom, 1, THROUGHPUT, {%1}, %2
    plain
%endmacro

; For EVEX forms that NASM 2.16 lacks or gets wrong: a shape, operands, and mnemonics with codes.
; A code's hexadecimal digits are W, the map, the implied prefix, and two of opcode.
%macro encoded 4-*
%define %%shape %1
%define %%operands %2
%rep %0 / 2 - 1
%rotate 2
%assign CODE %2
    %[%%shape] {%[%%operands]}, %1
%endrep
%undef CODE
%endmacro

; Variants, which hold until `plain`.
%macro plain 0
%define SUFFIX ""
%define PREFIX
%define DECORATION
%endmacro
    plain

%macro locked 0
%define SUFFIX "/lock"
%define PREFIX lock
%endmacro

%macro masked 0
%define SUFFIX "/masked"
%define DECORATION {k7}
%endmacro

; Sets OPERANDS, KIND_0 and so on, and KINDS for the name.
%macro resolve 1-*
%assign OPERANDS 0
%define KINDS ""
%define %%separator ":"
%rep %0
%xdefine %%kind %1
%ifdef by_width_%{1}_0
%xdefine %%kind by_width_%{1}_%[WIDTH]
%endif
%ifnidn %%kind, none
%xdefine KIND_%[OPERANDS] %%kind
%defstr %%text %%kind
%ifidn %%kind, one
%define %%text "1"
%endif
%strcat KINDS KINDS, %%separator, %%text
%define %%separator ","
%assign OPERANDS OPERANDS + 1
%endif
%rotate 1
%endrep
%endmacro

; Sets INSTRUCTION from a mnemonic, a shape and a copy.
%macro compose 3
%xdefine INSTRUCTION PREFIX %1
%assign %%place 0
%rep OPERANDS
%assign %%number register_in_%2(%%place, %3)
%if %%place
%xdefine INSTRUCTION INSTRUCTION, %[KIND_%[%%place]]_%[%%number]
%else
%xdefine INSTRUCTION INSTRUCTION %[KIND_0]_%[%%number] DECORATION
%endif
%assign NUMBER_%[%%place] %%number
%assign %%place %%place + 1
%endrep
%ifdef CODE
    encode
%endif
%endmacro

%macro encode 0
%assign %%last OPERANDS - 1
%define %%immediate
%ifidn KIND_%[%%last], imm8
%assign %%last %%last - 1
%define %%immediate , IMMEDIATE
%endif
%assign %%rm NUMBER_%[%%last]
%assign %%vvvv %%last == 2 ? NUMBER_1 : 0
%xdefine INSTRUCTION db 0x62, 0xF0 - 4 * (%%rm & 8) | CODE >> 12 & 7, \
    CODE >> 16 << 7 | (15 - %%vvvv) << 3 | 4 | CODE >> 8 & 3, (WIDTH - 2) << 5 | 8, CODE & 0xFF, \
    0xC0 | %%rm & 7 %%immediate
%endmacro

; Shape, its period, kind, mnemonic.
%macro by_rule 4
%defstr %%mnemonic %4
    form {%%mnemonic, KINDS, SUFFIX}, %3
%ifidn %1, idiom
    compose %4, idiom, 0
%else
    compose %4, check, 0
%endif
    INSTRUCTION
    timed
    begin_loop
%assign %%copy 0
%rep %2
    compose %4, %1, %%copy
%xdefine COPY_%[%%copy] INSTRUCTION
%assign %%copy %%copy + 1
%endrep
%assign %%copy 0
%rep FORM_COPIES
    COPY_%[%%copy]
%assign %%copy (%%copy + 1) % %2
%endrep
%if %3 == LATENCY && FILE >= FILE_MMX && !IS_UNPACED
    end_loop %2
%else
    end_loop
%endif
%endmacro

%macro each_encoding 5
%if HAS_WIDTHS
%assign WIDTH 0
%rep 5
%assign NEED NEED_%[WIDTH]
%if NEED != NO
%if FILE != FILE_INTEGER
%assign FILE NEED & EVEX || WIDTH == 4 ? FILE_ZMM : FILE_MMX + WIDTH - (WIDTH == 3)
%assign ALSO NEED & EVEX && NEED_4 != NO && WIDTH < 4 ? AVX512VL : BASE
%endif
    resolve %4
%if FILE >= FILE_YMM && NEED_1 != NO
    by_rule %1, %2, %3, v%5
%else
    by_rule %1, %2, %3, %5
%endif
%endif
%assign WIDTH WIDTH + 1
%endrep
%else
    resolve %4
    by_rule %1, %2, %3, %5
%endif
%endmacro

%macro each_mnemonic 5-*
%define %%shape %1
%assign %%period %2
%assign %%kind %3
%define %%operands %4
%rotate 4
%rep %0 - 4
    each_encoding %[%%shape], %[%%period], %[%%kind], {%[%%operands]}, %1
%rotate 1
%endrep
%endmacro
