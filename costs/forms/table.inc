; Every instruction form, by family. macros.inc has the language, and docs/probes.md the method.

%define NO -1
%define EVEX 0x100 ; marks a feature whose instructions have that prefix

%assign BASE WORD_1_EDX + 26 ; SSE2, which every x86-64 CPU has, as it has x87, MMX and SSE
%assign SSE3 WORD_1_ECX + 0
%assign PCLMUL WORD_1_ECX + 1
%assign SSSE3 WORD_1_ECX + 9
%assign FMA WORD_1_ECX + 12
%assign CX16 WORD_1_ECX + 13
%assign SSE41 WORD_1_ECX + 19
%assign SSE42 WORD_1_ECX + 20
%assign MOVBE WORD_1_ECX + 22
%assign POPCNT WORD_1_ECX + 23
%assign AES WORD_1_ECX + 25
%assign AVX WORD_1_ECX + 28
%assign F16C WORD_1_ECX + 29
%assign RDRAND FEATURE_RDRAND
%assign BMI1 WORD_7_EBX + 3
%assign AVX2 WORD_7_EBX + 5
%assign BMI2 WORD_7_EBX + 8
%assign AVX512F WORD_7_EBX + 16 + EVEX
%assign AVX512DQ WORD_7_EBX + 17 + EVEX
%assign RDSEED WORD_7_EBX + 18
%assign ADX WORD_7_EBX + 19
%assign IFMA WORD_7_EBX + 21 + EVEX
%assign AVX512CD WORD_7_EBX + 28 + EVEX
%assign SHA WORD_7_EBX + 29
%assign AVX512BW FEATURE_AVX512BW + EVEX
%assign AVX512VL WORD_7_EBX + 31
%assign VBMI WORD_7_ECX + 1 + EVEX
%assign VBMI2 WORD_7_ECX + 6 + EVEX
%assign GFNI WORD_7_ECX + 8
%assign VAES WORD_7_ECX + 9
%assign VPCLMUL WORD_7_ECX + 10
%assign VNNI WORD_7_ECX + 11 + EVEX
%assign BITALG WORD_7_ECX + 12 + EVEX
%assign VPOPCNT WORD_7_ECX + 14 + EVEX
%assign VP2INTERSECT WORD_7_EDX + 8 + EVEX
%assign FP16 WORD_7_EDX + 23 + EVEX
%assign BF16 WORD_7_1_EAX + 5 + EVEX
%assign LAHF_SAHF WORD_80000001_ECX + 0
%assign LZCNT WORD_80000001_ECX + 5
%assign SSE4A WORD_80000001_ECX + 6

; ---- General-purpose ----

family "additions"
integers 8, 64
chain {r,r}, add, adc
cross {r,r}, sub, sbb, xadd
chain {r,imm8}, add, adc, sub, sbb
chain {r}, inc, dec, neg
stream {r,r}, cmp
integers 32, 64
stream {r,mr}, add, sub, cmp
stream {mr,r}, add, adc, sub, sbb, xadd
stream {mr}, inc, dec, neg
integers 32, 64, ADX
chain {r,r}, adcx, adox
on INTEGER
sequence "lea:r32,m", LATENCY, {lea eax, [rax + rbx]}
sequence "lea:r64,m", LATENCY, {lea rax, [rax + rbx]}
sequence "lea:r64,m/offset", LATENCY, {lea rax, [rax + 8]}
sequence "lea:r64,m/scaled", LATENCY, {lea rax, [rbx + 4 * rax]}
sequence "lea:r64,m/scaled+offset", LATENCY, {lea rax, [rbx + 4 * rax + 8]}

family "logic-operations"
flags OSZPC
integers 8, 64
chain {r,r}, and, or
cross {r,r}, xor
chain {r,imm8}, and, or, xor
chain {r}, not
stream {r,r}, test
integers 32, 64
stream {r,mr}, and, or, xor
stream {mr,r}, and, or, xor

family "shifts"
flags SZP
integers 8, 64
chain {r,imm8}, shl, shr, sar
chain {r,one}, shl, shr, sar
chain {r,cl}, shl, shr, sar
flags SZPC
integers 16, 64
chain {r,r,imm8}, shld, shrd
integers 32, 64
chain {r,r,cl}, shld, shrd
flags SZAPC
integers 8, 64
chain {r,imm8}, rol, ror, rcl, rcr
chain {r,one}, rol, ror, rcl, rcr
chain {r,cl}, rol, ror, rcl, rcr
flags OSZAPC
integers 32, 64, BMI2
chain {r,r,r}, shlx, shrx, sarx
chain {r,r,imm8}, rorx

family "bit-operations"
flags ZC
integers 16, 64
chain {r,r}, btc, btr, bts
chain {r,imm8}, btc, btr, bts
stream {r,r}, bt
stream {r,imm8}, bt
stream {mr,imm8}, bt, btc, btr, bts
integers 16, 64, BMI1
chain {r,r}, tzcnt
integers 16, 64, LZCNT
chain {r,r}, lzcnt
flags Z
integers 16, 64
chain {r,r}, bsf, bsr
flags OZC
integers 32, 64, BMI1
chain {r,r,r}, bextr
flags OSZC
chain {r,r,r}, andn
chain {r,r}, blsi, blsmsk, blsr
integers 32, 64, BMI2
chain {r,r,r}, bzhi
flags OSZAPC
chain {r,r,r}, pdep, pext
integers 16, 64, POPCNT
chain {r,r}, popcnt
integers 32, 64
chain {r}, bswap
integers 8, 32, SSE42
chain {r32,r}, crc32
on INTEGER, SSE42
chain {r64,r8}, crc32
chain {r64,r64}, crc32

family "multiplications"
flags OC
integers 16, 64
chain {r,r}, imul
chain {r,r,imm8}, imul
stream {r,mr}, imul
integers 8, 64
chain {r}, mul, imul
flags OSZAPC
integers 32, 64, BMI2
chain {r,r,r}, mulx

; Name, the dividend's two halves, the divisor, and the instruction that extends a sign. Dividing
; by 1 leaves the dividend as it is, and gives the longest quotient.
%macro divisions 5
    form {"div:", %1}, LATENCY
    once {or %4, -64}, {shr %2, 1}, {div %4}
    timed
    once {mov %2, 0}, {mov %4, 1}
    repeat {div %4}
    form {"idiv:", %1}, LATENCY
    once {or %4, 2}, {shr %3, 1}, %5, {idiv %4}
    timed
    once {shr %3, 1}, %5, {mov %4, 1}
    repeat {idiv %4}
%endmacro

family "divisions"
flags none
on INTEGER
divisions "r8", ah, al, bl, cbw
divisions "r16", dx, ax, bx, cwd
divisions "r32", edx, eax, ebx, cdq
divisions "r64", rdx, rax, rbx, cqo

family "moves"
integers 8, 64
cross {r,r}, mov, xchg
stream {r,imm8}, mov
integers 8, 16
cross {r32,r}, movzx, movsx
cross {r64,r}, movzx, movsx
on INTEGER
cross {r16,r8}, movzx, movsx
cross {r64,r32}, movsxd
stream {r64,imm64}, mov
sequence "cbw", LATENCY, cbw
sequence "cwde", LATENCY, cwde
sequence "cdqe", LATENCY, cdqe
sequence "cwd", THROUGHPUT, cwd
sequence "cdq", THROUGHPUT, cdq
sequence "cqo", THROUGHPUT, cqo

family "conditional-moves"
integers 16, 64
chain {r,r}, cmovo, cmovno, cmovc, cmovnc, cmovz, cmovnz, cmovbe, cmova, cmovs, cmovns, cmovp, \
    cmovnp, cmovl, cmovge, cmovle, cmovg
on INTEGER
stream {r8}, seto, setno, setc, setnc, setz, setnz, setbe, seta, sets, setns, setp, setnp, setl, \
    setge, setle, setg

family "flag-operations"
on INTEGER
sequence "cmc", LATENCY, cmc
sequence "clc", THROUGHPUT, clc
sequence "stc", THROUGHPUT, stc
sequence "cld", THROUGHPUT, cld
on INTEGER, LAHF_SAHF
sequence "lahf", THROUGHPUT, lahf
sequence "sahf", THROUGHPUT, sahf

family "loads"
integers 8, 64
stream {r,mr}, mov
integers 8, 16
stream {r32,mr}, movzx, movsx
integers 16, 64, MOVBE
stream {r,mr}, movbe
on INTEGER
stream {r64,m32}, movsxd
stream {m}, prefetcht0, prefetcht1, prefetcht2, prefetchnta

family "stores"
integers 8, 64
stream {mr,r}, mov
stream {mr,imm8}, mov
integers 16, 64, MOVBE
stream {mr,r}, movbe
on INTEGER
sequence "push+pop:r64", THROUGHPUT, push rbx, pop rax
sequence "mov+mov:m32,r32/forwarded", LATENCY, {mov m32_0, eax}, {mov eax, m32_0}
sequence "mov+mov:m64,r64/forwarded", LATENCY, {mov m64_0, rax}, {mov rax, m64_0}

family "atomics"
integers 8, 64
stream {mr,r}, xchg, cmpxchg
chain {r,r}, cmpxchg
integers 32, 64
locked
stream {mr,r}, add, sub, xadd, cmpxchg
stream {mr}, inc, dec
flags OSZPC
stream {mr,r}, and, or, xor
flags ZC
stream {mr,imm8}, btc, btr, bts
flags OSZAPC
on INTEGER
stream {m64}, cmpxchg8b
on INTEGER, CX16
stream {m128}, cmpxchg16b
plain

family "fences"
on INTEGER
sequence "lfence", THROUGHPUT, lfence
sequence "sfence", THROUGHPUT, sfence
sequence "mfence", THROUGHPUT, mfence

; Name, where RDI points, and the instruction, which is repeated 32 times and timed with its set-up.
%macro strings 3
    sequence %1, THROUGHPUT, {mov r12, rsi}, {mov r13, rdi}, {lea rdi, [%2 + STATE_MEMORY]}, \
        {add rsi, STATE_MEMORY}, {mov ecx, 32}, %3, {mov rsi, r12}, {mov rdi, r13}
%endmacro

family "string-operations"
on INTEGER
strings "movsb/rep", rdi, rep movsb
strings "movsq/rep", rdi, rep movsq
strings "stosb/rep", rdi, rep stosb
strings "stosq/rep", rdi, rep stosq
strings "scasb/repne", rsi, repne scasb
strings "cmpsb/repe", rsi + 64, repe cmpsb

; The jump leads to the next instruction either way, and is not taken while it is timed.
%macro fused 4
%defstr %%pair %1+%2
    form {%%pair, ":", %3}, THROUGHPUT
    once {%1 %4}, {%2 $ + 2}
    timed
    once {mov eax, 1 << 30}, {mov ebx, 1}
    repeat {%1 %4}, {%2 $ + 2}
%endmacro

family "fused-jumps"
flags OSZPC
on INTEGER
fused cmp, jz, "r32,r32", {eax, ebx}
fused cmp, jl, "r64,r64", {rax, rbx}
fused cmp, jc, "r64,imm8", {rax, 5}
fused test, jz, "r32,r32", {eax, eax}
fused test, js, "r64,r64", {rax, rax}
fused add, jz, "r64,r64", {rax, rbx}
fused sub, jc, "r64,r64", {rax, rbx}
fused and, jz, "r64,r64", {rax, rax}
fused inc, jz, "r64", rax
fused dec, jz, "r64", rax

family "idioms"
flags OSZPC
integers 32, 64
idiom {r,r}, xor, sub, sbb, cmp, mov
in_each BASE, BASE, AVX, AVX2, AVX512BW
idiom {v,n,v}, psubb, psubq
in_each BASE, BASE, AVX, AVX2, NO
idiom {v,n,v}, pxor, pandn, pcmpeqd, pcmpgtd
in_each NO, BASE, AVX, AVX, AVX512DQ
idiom {v,n,v}, xorps, xorpd, andnps
evex AVX512F
idiom {v,v,v}, vpxord
on ZMM
idiom {k,k,k}, kxorw, kxnorw
on INTEGER
sequence "nop", THROUGHPUT, nop
sequence "nop:m32", THROUGHPUT, nop dword [rax + rax + 0x100]
on YMM
sequence "vzeroupper", THROUGHPUT, vzeroupper
sequence "vzeroall", THROUGHPUT, vzeroall

family "random-sources"
%assign size 16
%rep 3
data RANDOM_%[size]
integers size, size, RDRAND
stream {r}, rdrand
integers size, size, RDSEED
stream {r}, rdseed
%assign size 2 * size
%endrep

; ---- x87 ----

family "x87-operations"
data DOUBLES
on X87
steady {st,st}, fadd, fsub, fsubr, fmul, fdiv, fdivr, fcmovb, fcmove, fcmovu
stream {st,st}, fcomi, fucomi
sequence "fsqrt", LATENCY, fsqrt
sequence "fabs", LATENCY, fabs
sequence "fchs", LATENCY, fchs
sequence "frndint", LATENCY, frndint
sequence "fscale", LATENCY, fscale
sequence "fxch", THROUGHPUT, fxch
sequence "fld+fstp:m64", THROUGHPUT, fld m64_8, fstp m64_0
sequence "fild+fistp:m64", THROUGHPUT, fild m64_8, fistp m64_0

; ---- Vectors of integers ----

family "vector-additions"
in_each BASE, BASE, AVX, AVX2, AVX512BW
chain {v,n,v}, paddb, paddw, paddsb, paddsw, paddusb, paddusw, pavgb, pavgw, psadbw, pmaxsw, \
    pmaxub, pminsw, pminub
cross {v,n,v}, psubb, psubw, psubsb, psubsw, psubusb, psubusw
in_each BASE, BASE, AVX, AVX2, AVX512F
chain {v,n,v}, paddd, paddq
cross {v,n,v}, psubd, psubq
stream {v,n,mv}, paddd
in_each NO, SSE41, AVX, AVX2, AVX512BW
chain {v,n,v}, pmaxsb, pmaxuw, pminsb, pminuw
in_each NO, SSE41, AVX, AVX2, AVX512F
chain {v,n,v}, pmaxsd, pmaxud, pminsd, pminud
in_each SSSE3, SSSE3, AVX, AVX2, AVX512BW
chain {v,v}, pabsb, pabsw, pabsd
in_each SSSE3, SSSE3, AVX, AVX2, NO
chain {v,n,v}, phaddw, phaddd, phaddsw, phsubw, phsubd, phsubsw, psignb, psignw, psignd
in_each NO, SSE41, AVX, AVX2, NO
chain {v,n,v,imm8}, mpsadbw
in_each NO, SSE41, AVX, NO, NO
chain {v,v}, phminposuw
evex AVX512F
chain {v,v,v}, vpmaxsq, vpmaxuq, vpminsq, vpminuq
chain {v,v}, vpabsq
evex AVX512BW
chain {v,v,v,imm8}, vdbpsadbw

family "vector-multiplications"
in_each BASE, BASE, AVX, AVX2, AVX512BW
chain {v,n,v}, pmullw, pmulhw, pmulhuw, pmaddwd, pmuludq
in_each SSSE3, SSSE3, AVX, AVX2, AVX512BW
chain {v,n,v}, pmulhrsw, pmaddubsw
in_each NO, SSE41, AVX, AVX2, AVX512F
chain {v,n,v}, pmulld, pmuldq
evex AVX512DQ
chain {v,v,v}, vpmullq
evex IFMA
chain {v,v,v}, vpmadd52luq, vpmadd52huq
evex VNNI
chain {v,v,v}, vpdpbusd, vpdpbusds, vpdpwssd, vpdpwssds

family "vector-logic-operations"
in_each BASE, BASE, AVX, AVX2, NO
chain {v,n,v}, pand, por
cross {v,n,v}, pandn, pxor
in_each NO, BASE, AVX, AVX, AVX512DQ
chain {v,n,v}, andps, andpd, orps, orpd
cross {v,n,v}, andnps, andnpd, xorps, xorpd
evex AVX512F
chain {v,v,v}, vpandd, vpandq, vpord, vporq
cross {v,v,v}, vpandnd, vpandnq, vpxord, vpxorq
immediate 0x96
chain {v,v,v,imm8}, vpternlogd, vpternlogq
evex AVX512CD
chain {v,v}, vplzcntd, vplzcntq, vpconflictd, vpconflictq
evex BITALG
chain {v,v}, vpopcntb, vpopcntw
evex VPOPCNT
chain {v,v}, vpopcntd, vpopcntq

; The field must lie within 64 bits, and the upper half of the result is not defined.
%macro bit_field 3
    form %1, LATENCY
    once {mov eax, 0x0508}, {movd xmm9, eax}, {punpcklqdq xmm8, xmm9}, {%2}, {movq xmm0, xmm0}
    timed
    repeat {%3}
%endmacro
on XMM, SSE4A
bit_field "extrq:xmm,imm8,imm8", {extrq xmm0, 8, 5}, {extrq xmm0, 8, 5}
bit_field "extrq:xmm,xmm", {extrq xmm0, xmm9}, {extrq xmm0, xmm0}
bit_field "insertq:xmm,xmm,imm8,imm8", {insertq xmm0, xmm8, 8, 5}, {insertq xmm0, xmm0, 8, 5}
bit_field "insertq:xmm,xmm", {insertq xmm0, xmm8}, {insertq xmm0, xmm0}

family "vector-shifts"
in_each BASE, BASE, AVX, AVX2, AVX512BW
chain {v,n,imm8}, psllw, pslld, psllq, psrlw, psrld, psrlq, psraw, psrad
chain {v,n,x}, psllw, pslld, psllq, psrlw, psrld, psrlq, psraw, psrad
in_each NO, BASE, AVX, AVX2, AVX512BW
chain {v,n,imm8}, pslldq, psrldq
in_each NO, NO, AVX2, AVX2, AVX512F
chain {v,v,v}, vpsllvd, vpsllvq, vpsrlvd, vpsrlvq, vpsravd
evex AVX512F
chain {v,v,imm8}, vpsraq, vprold, vprolq, vprord, vprorq
chain {v,v,x}, vpsraq
chain {v,v,v}, vpsravq, vprolvd, vprolvq, vprorvd, vprorvq
evex AVX512BW
chain {v,v,v}, vpsllvw, vpsrlvw, vpsravw
evex VBMI2
chain {v,v,v,imm8}, vpshldw, vpshldd, vpshldq, vpshrdw, vpshrdd, vpshrdq
chain {v,v,v}, vpshldvw, vpshldvd, vpshldvq, vpshrdvw, vpshrdvd, vpshrdvq
evex VBMI
chain {v,v,v}, vpmultishiftqb

family "vector-comparisons"
in_each BASE, BASE, AVX, AVX2, NO
cross {v,n,v}, pcmpeqb, pcmpeqw, pcmpeqd, pcmpgtb, pcmpgtw, pcmpgtd
stream {r32,v}, pmovmskb
in_each NO, SSE41, AVX, AVX2, NO
cross {v,n,v}, pcmpeqq
in_each NO, SSE42, AVX, AVX2, NO
cross {v,n,v}, pcmpgtq
in_each NO, SSE41, AVX, AVX, NO
stream {v,v}, ptest
in_each NO, NO, AVX, AVX, NO
stream {v,v}, vtestps, vtestpd
in_each NO, SSE42, AVX, NO, NO
chain {v,v,imm8}, pcmpistrm, pcmpestrm
stream {v,v,imm8}, pcmpistri, pcmpestri
evex AVX512BW
stream {k,v,v,imm8}, vpcmpb, vpcmpub, vpcmpw, vpcmpuw, vpcmpd, vpcmpud, vpcmpq, vpcmpuq
stream {k,v,v}, vptestmb, vptestmw, vptestmd, vptestmq, vptestnmb, vptestnmw, vptestnmd, vptestnmq
evex BITALG
stream {k,v,v}, vpshufbitqmb
evex VP2INTERSECT
stream {k,v,v}, vp2intersectd

family "shuffles"
in_each BASE, BASE, AVX, AVX2, AVX512BW
chain {v,n,v}, punpcklbw, punpcklwd, punpckldq, punpckhbw, punpckhwd, punpckhdq, packsswb, \
    packssdw, packuswb
in_each NO, BASE, AVX, AVX2, AVX512BW
chain {v,n,v}, punpcklqdq, punpckhqdq
chain {v,v,imm8}, pshufd, pshuflw, pshufhw
in_each NO, SSE41, AVX, AVX2, AVX512BW
chain {v,n,v}, packusdw
in_each SSSE3, SSSE3, AVX, AVX2, AVX512BW
chain {v,n,v}, pshufb
chain {v,n,v,imm8}, palignr
on MMX
chain {mm,mm,imm8}, pshufw
in_each NO, BASE, AVX, AVX, AVX512F
chain {v,n,v}, unpcklps, unpcklpd, unpckhps, unpckhpd
chain {v,n,v,imm8}, shufps, shufpd
in_each NO, SSE3, AVX, AVX, AVX512F
chain {v,v}, movddup, movshdup, movsldup
in_each NO, BASE, AVX, NO, NO
chain {v,n,v}, movhlps, movlhps, movss, movsd
in_each NO, SSE41, AVX, NO, NO
chain {v,n,v,imm8}, insertps
in_each NO, NO, AVX, AVX, AVX512F
chain {v,v,v}, vpermilps, vpermilpd
chain {v,v,imm8}, vpermilps, vpermilpd

family "permutations"
in_each NO, NO, NO, AVX2, AVX512F
chain {v,v,v}, vpermd, vpermps
chain {v,v,imm8}, vpermq, vpermpd
on YMM, AVX
chain {ymm,ymm,ymm,imm8}, vperm2f128
chain {ymm,ymm,xmm,imm8}, vinsertf128
chain {xmm,ymm,imm8}, vextractf128
on YMM, AVX2
chain {ymm,ymm,ymm,imm8}, vperm2i128
chain {ymm,ymm,xmm,imm8}, vinserti128
chain {xmm,ymm,imm8}, vextracti128
in_each NO, NO, NO, AVX512DQ, AVX512DQ
chain {v,v,v}, vpermq, vpermpd
chain {v,v,v,imm8}, vshuff32x4, vshuff64x2, vshufi32x4, vshufi64x2
chain {v,v,xmm,imm8}, vinsertf32x4, vinsertf64x2, vinserti32x4, vinserti64x2
chain {xmm,v,imm8}, vextractf32x4, vextractf64x2, vextracti32x4, vextracti64x2
on ZMM, AVX512DQ
chain {zmm,zmm,ymm,imm8}, vinsertf32x8, vinsertf64x4, vinserti32x8, vinserti64x4
chain {ymm,zmm,imm8}, vextractf32x8, vextractf64x4, vextracti32x8, vextracti64x4
evex AVX512BW
chain {v,v,v,imm8}, valignd, valignq
chain {v,v,v}, vpermw, vpermi2w, vpermi2d, vpermi2q, vpermi2ps, vpermi2pd, vpermt2w, vpermt2d, \
    vpermt2q, vpermt2ps, vpermt2pd
evex VBMI
chain {v,v,v}, vpermb, vpermi2b, vpermt2b

family "blends"
in_each NO, SSE41, AVX, AVX, NO
chain {v,n,v,imm8}, blendps, blendpd
chain {v,n,v,n}, blendvps, blendvpd
in_each NO, SSE41, AVX, AVX2, NO
chain {v,n,v,imm8}, pblendw
chain {v,n,v,n}, pblendvb
in_each NO, NO, AVX2, AVX2, NO
chain {v,v,v,imm8}, vpblendd
evex AVX512BW
chain {v,v,v}, vpblendmb, vpblendmw, vpblendmd, vpblendmq, vblendmps, vblendmpd
masked
chain {v,v,v}, vpblendmb, vpblendmd, vblendmps, vpaddd, vaddps
chain {v,v}, vmovdqu8, vmovdqa32
plain

family "compressions"
evex AVX512F
chain {v,v}, vcompressps, vcompresspd, vpcompressd, vpcompressq, vexpandps, vexpandpd, vpexpandd, \
    vpexpandq
evex VBMI2
chain {v,v}, vpcompressb, vpcompressw, vpexpandb, vpexpandw
masked
chain {v,v}, vpcompressb, vpexpandb
stream {mv,v}, vpcompressb
evex AVX512F
chain {v,v}, vpcompressd, vpexpandd
stream {mv,v}, vpcompressd
stream {v,mv}, vpexpandd
plain

family "broadcasts"
in_each NO, NO, AVX2, AVX2, AVX512BW
chain {v,xmm}, vpbroadcastb, vpbroadcastw, vpbroadcastd, vpbroadcastq, vbroadcastss
stream {v,m8}, vpbroadcastb
stream {v,m16}, vpbroadcastw
stream {v,m32}, vpbroadcastd, vbroadcastss
stream {v,m64}, vpbroadcastq
in_each NO, NO, NO, AVX2, AVX512F
chain {v,xmm}, vbroadcastsd
in_each NO, NO, NO, AVX512DQ, AVX512DQ
chain {v,xmm}, vbroadcastf32x2
stream {v,m128}, vbroadcastf32x4, vbroadcasti64x2
evex AVX512DQ
chain {v,xmm}, vbroadcasti32x2
stream {v,r32}, vpbroadcastd
stream {v,r64}, vpbroadcastq
evex AVX512CD
stream {v,k}, vpbroadcastmb2q, vpbroadcastmw2d
on YMM, AVX
stream {ymm,m128}, vbroadcastf128

family "extensions"
in_each NO, SSE41, AVX, AVX2, AVX512BW
chain {v,h}, pmovsxbw, pmovsxwd, pmovsxdq, pmovzxbw, pmovzxwd, pmovzxdq
chain {v,xmm}, pmovsxbd, pmovsxbq, pmovsxwq, pmovzxbd, pmovzxbq, pmovzxwq
stream {v,mh}, pmovsxwd, pmovzxbw
stream {v,mq}, pmovzxbd
stream {v,me}, pmovsxbq

family "truncations"
evex AVX512BW
chain {h,v}, vpmovwb, vpmovswb, vpmovuswb, vpmovdw, vpmovsdw, vpmovusdw, vpmovqd, vpmovsqd, \
    vpmovusqd
chain {xmm,v}, vpmovdb, vpmovsdb, vpmovusdb, vpmovqb, vpmovsqb, vpmovusqb, vpmovqw, vpmovsqw, \
    vpmovusqw
stream {mh,v}, vpmovwb, vpmovqd

family "ciphers"
in_each NO, AES, AES, VAES, VAES
chain {v,n,v}, aesenc, aesenclast, aesdec, aesdeclast
in_each NO, AES, AES, NO, NO
chain {v,v}, aesimc
chain {v,v,imm8}, aeskeygenassist
in_each NO, PCLMUL, PCLMUL, VPCLMUL, VPCLMUL
chain {v,n,v,imm8}, pclmulqdq
in_each NO, GFNI, GFNI, GFNI, GFNI
chain {v,n,v}, gf2p8mulb
chain {v,n,v,imm8}, gf2p8affineqb, gf2p8affineinvqb
on XMM, SHA
chain {xmm,xmm}, sha1msg1, sha1msg2, sha1nexte, sha256msg1, sha256msg2, sha256rnds2
immediate 1
chain {xmm,xmm,imm8}, sha1rnds4

family "mask-operations"
on ZMM, AVX512DQ
chain {k,k,k}, kaddb, kaddw, kaddd, kaddq, kandb, kandw, kandd, kandq, korb, korw, kord, korq, \
    kunpckbw, kunpckwd, kunpckdq
cross {k,k,k}, kandnb, kandnw, kandnd, kandnq, kxorb, kxorw, kxord, kxorq, kxnorb, kxnorw, kxnord, \
    kxnorq
chain {k,k}, knotb, knotw, knotd, knotq
cross {k,k}, kmovb, kmovw, kmovd, kmovq
chain {k,k,imm8}, kshiftlb, kshiftlw, kshiftld, kshiftlq, kshiftrb, kshiftrw, kshiftrd, kshiftrq
stream {k,k}, kortestb, kortestw, kortestd, kortestq, ktestb, ktestw, ktestd, ktestq
stream {k,r32}, kmovw, kmovd
stream {r32,k}, kmovw, kmovd
stream {k,m64}, kmovq
stream {m64,k}, kmovq
evex AVX512DQ
stream {k,v}, vpmovb2m, vpmovw2m, vpmovd2m, vpmovq2m
stream {v,k}, vpmovm2b, vpmovm2w, vpmovm2d, vpmovm2q

; ---- Moves of vectors ----

family "vector-moves"
unpaced
in_each NO, BASE, AVX, AVX, AVX512F
cross {v,v}, movaps, movapd, movups, movupd
in_each NO, BASE, AVX, AVX, NO
cross {v,v}, movdqa, movdqu
stream {r32,v}, movmskps, movmskpd
evex AVX512BW
cross {v,v}, vmovdqa32, vmovdqa64, vmovdqu8, vmovdqu16, vmovdqu32, vmovdqu64
in_each BASE, BASE, AVX, NO, NO
cross {v,v}, movq
stream {v,r32}, movd
stream {r32,v}, movd
stream {v,r64}, movq
stream {r64,v}, movq
stream {r32,v,imm8}, pextrw
in_each NO, SSE41, AVX, NO, NO
stream {r32,v,imm8}, pextrb, pextrd, extractps
stream {r64,v,imm8}, pextrq
stream {v,n,r32,imm8}, pinsrb, pinsrw, pinsrd
stream {v,n,r64,imm8}, pinsrq

family "vector-loads"
in_each NO, BASE, AVX, AVX, AVX512F
stream {v,mv}, movaps, movups, movapd
in_each NO, BASE, AVX, AVX, NO
stream {v,mv}, movdqa, movdqu
in_each NO, SSE3, AVX, AVX, NO
stream {v,mv}, lddqu
in_each NO, SSE41, AVX, AVX2, AVX512F
stream {v,mv}, movntdqa
in_each BASE, BASE, AVX, NO, NO
stream {v,m32}, movd
stream {v,m64}, movq
in_each NO, BASE, AVX, NO, NO
stream {v,m32}, movss
stream {v,m64}, movsd
stream {v,n,m64}, movlps, movhps
in_each NO, NO, AVX, AVX, NO
stream {v,v,mv}, vmaskmovps, vmaskmovpd
in_each NO, NO, AVX2, AVX2, NO
stream {v,v,mv}, vpmaskmovd, vpmaskmovq
evex AVX512BW
stream {v,mv}, vmovdqa64, vmovdqu8
masked
stream {v,mv}, vmovdqu8, vmovdqu32
plain

family "vector-stores"
in_each NO, BASE, AVX, AVX, AVX512F
stream {mv,v}, movaps, movups, movapd
in_each NO, BASE, AVX, AVX, NO
stream {mv,v}, movdqa, movdqu
in_each BASE, BASE, AVX, NO, NO
stream {m32,v}, movd
stream {m64,v}, movq
in_each NO, BASE, AVX, NO, NO
stream {m32,v}, movss
stream {m64,v}, movsd, movlps, movhps
in_each NO, NO, AVX, AVX, NO
stream {mv,v,v}, vmaskmovps, vmaskmovpd
in_each NO, NO, AVX2, AVX2, NO
stream {mv,v,v}, vpmaskmovd, vpmaskmovq
evex AVX512BW
stream {mv,v}, vmovdqa64, vmovdqu8
masked
stream {mv,v}, vmovdqu8, vmovdqu32
plain

; Mnemonic, the data's register, and the index's register and size. Each operation has a full mask,
; and a gather starts from a cleared register, as compilers write it.
%macro gather 4
%defstr %%mnemonic %1
%defstr %%data %2
%defstr %%index vm%4%3
%substr %%vsib %%index 1, 5
%define %%address(base) [base + STATE_MEMORY + 4 * %{3}10]
%if FILE == FILE_YMM
    form {%%mnemonic, ":", %%data, ",", %%vsib, ",", %%data}, THROUGHPUT
%define %%fill vpcmpeqd %{2}1, %{2}1, %{2}1
%define %%access %1 %{2}0, %%address(rsi), %{2}1
%elif IS_SCATTER
    form {%%mnemonic, ":", %%vsib, ",", %%data}, THROUGHPUT
%define %%fill kxnorw k1, k0, k0
%define %%access %1 %%address(rdi){k1}, %{2}8
%else
    form {%%mnemonic, ":", %%data, ",", %%vsib}, THROUGHPUT
%define %%fill kxnorw k1, k0, k0
%define %%access %1 %{2}0{k1}, %%address(rsi)
%endif
    once {widen_%4 %{3}10, [gather_indices]}, {%%access}
    timed
    widen_%4 %{3}10, [gather_indices]
%if IS_SCATTER
    repeat {%%fill}, {%%access}
%else
    repeat {%%fill}, {vpxor xmm0, xmm0, xmm0}, {%%access}
%endif
%endmacro
%define widen_32 vpmovzxbd
%define widen_64 vpmovzxbq

; The stems of the integer and floating-point mnemonics, the full register, and half of it.
%macro gathers 4
    gather %{1}dd, %3, %3, 32
    gather %{2}dps, %3, %3, 32
    gather %{1}dq, %3, %4, 32
    gather %{2}dpd, %3, %4, 32
    gather %{1}qd, %4, %3, 64
    gather %{2}qps, %4, %3, 64
    gather %{1}qq, %3, %3, 64
    gather %{2}qpd, %3, %3, 64
%endmacro

family "gathers"
%assign IS_SCATTER 0
on YMM, AVX2
gathers vpgather, vgather, xmm, xmm
gathers vpgather, vgather, ymm, xmm
on ZMM
gathers vpgather, vgather, zmm, ymm

family "scatters"
%assign IS_SCATTER 1
gathers vpscatter, vscatter, zmm, ymm
on ZMM, AVX512VL
gathers vpscatter, vscatter, xmm, xmm
gathers vpscatter, vscatter, ymm, xmm

; ---- Floating point ----

family "float-additions"
in_each NO, BASE, AVX, AVX, AVX512F
chain {v,n,v}, addps, addpd, subps, subpd, minps, minpd, maxps, maxpd
stream {v,n,mv}, addps
in_each NO, BASE, AVX, NO, NO
chain {v,n,v}, addss, addsd, subss, subsd, minss, minsd, maxss, maxsd
in_each NO, SSE3, AVX, AVX, NO
chain {v,n,v}, addsubps, addsubpd, haddps, haddpd, hsubps, hsubpd
evex AVX512DQ
chain {v,v,v,imm8}, vrangeps, vrangepd
on ZMM, AVX512DQ
chain {xmm,xmm,xmm,imm8}, vrangess, vrangesd

family "float-multiplications"
in_each NO, BASE, AVX, AVX, AVX512F
chain {v,n,v}, mulps, mulpd
stream {v,n,mv}, mulpd
in_each NO, BASE, AVX, NO, NO
chain {v,n,v}, mulss, mulsd
evex AVX512F
chain {v,v,v}, vscalefps, vscalefpd
on ZMM
chain {xmm,xmm,xmm}, vscalefss, vscalefsd
evex BF16
chain {v,v,v}, vdpbf16ps
immediate 0xFF
in_each NO, SSE41, AVX, AVX, NO
chain {v,n,v,imm8}, dpps
in_each NO, SSE41, AVX, NO, NO
chain {v,n,v,imm8}, dppd

; Each order of the operands, for these stems and this suffix.
%macro orders 2-*
%define %%suffix %1
%rep %0 - 1
%rotate 1
    chain {v,v,v}, %{1}132%[%%suffix], %{1}213%[%%suffix], %{1}231%[%%suffix]
%endrep
%endmacro

family "fused-multiply-adds"
in_each NO, NO, FMA, FMA, AVX512F
orders ps, vfmadd, vfmsub, vfnmadd, vfnmsub, vfmaddsub, vfmsubadd
orders pd, vfmadd, vfmsub, vfnmadd, vfnmsub, vfmaddsub, vfmsubadd
stream {v,v,mv}, vfmadd231ps, vfmadd231pd
in_each NO, NO, FMA, NO, NO
orders ss, vfmadd, vfmsub, vfnmadd, vfnmsub
orders sd, vfmadd, vfmsub, vfnmadd, vfnmsub

family "float-divisions"
data SINGLES
in_each NO, BASE, AVX, AVX, AVX512F
steady {v,n,v}, divps
chain {v,v}, sqrtps
data DOUBLES
steady {v,n,v}, divpd
chain {v,v}, sqrtpd
in_each NO, BASE, AVX, NO, NO
steady {v,n,v}, divsd
chain {v,n,v}, sqrtsd
data SINGLES
steady {v,n,v}, divss
chain {v,n,v}, sqrtss

; The manuals only bound these results, so they may differ between models of CPU.
family "approximations"
data SINGLES
in_each NO, BASE, AVX, AVX, NO
chain {v,v}, rcpps, rsqrtps
in_each NO, BASE, AVX, NO, NO
chain {v,n,v}, rcpss, rsqrtss
evex AVX512F
chain {v,v}, vrcp14ps, vrsqrt14ps
data DOUBLES
chain {v,v}, vrcp14pd, vrsqrt14pd
on ZMM
chain {xmm,xmm,xmm}, vrcp14sd, vrsqrt14sd
data SINGLES
chain {xmm,xmm,xmm}, vrcp14ss, vrsqrt14ss
data HALVES
evex FP16
encoded chain, {v,v}, vrcpph, 0x614C, vrsqrtph, 0x614E
in_each NO, NO, FP16, NO, NO
encoded chain, {v,v,v}, vrcpsh, 0x614D, vrsqrtsh, 0x614F
data DOUBLES
on X87
sequence "fsin", LATENCY, fsin
sequence "fcos", LATENCY, fcos
sequence "fprem", LATENCY, fprem
sequence "fpatan", THROUGHPUT, fld st1, fld st1, fpatan, fstp m64_0
sequence "fyl2x", THROUGHPUT, fld st1, fld st1, fyl2x, fstp m64_0

family "float-comparisons"
in_each NO, BASE, AVX, AVX, NO
chain {v,n,v,imm8}, cmpps, cmppd
in_each NO, BASE, AVX, NO, NO
chain {v,n,v,imm8}, cmpss, cmpsd
stream {v,v}, comiss, comisd, ucomiss, ucomisd
evex AVX512DQ
stream {k,v,v,imm8}, vcmpps, vcmppd
stream {k,v,imm8}, vfpclassps, vfpclasspd

family "roundings"
in_each NO, SSE41, AVX, AVX, NO
chain {v,v,imm8}, roundps, roundpd
in_each NO, SSE41, AVX, NO, NO
chain {v,n,v,imm8}, roundss, roundsd
evex AVX512DQ
chain {v,v,imm8}, vrndscaleps, vrndscalepd, vreduceps, vreducepd, vgetmantps, vgetmantpd
chain {v,v}, vgetexpps, vgetexppd
chain {v,v,v,imm8}, vfixupimmps, vfixupimmpd
on ZMM, AVX512DQ
chain {xmm,xmm,xmm,imm8}, vrndscaless, vrndscalesd, vreducess, vreducesd, vgetmantss, vgetmantsd, \
    vfixupimmss, vfixupimmsd
chain {xmm,xmm,xmm}, vgetexpss, vgetexpsd

family "conversions"
in_each NO, BASE, AVX, AVX, AVX512F
chain {v,v}, cvtdq2ps, cvtps2dq, cvttps2dq
chain {v,h}, cvtdq2pd, cvtps2pd
chain {h,v}, cvtpd2dq, cvttpd2dq, cvtpd2ps
in_each NO, BASE, AVX, NO, NO
chain {v,n,v}, cvtss2sd, cvtsd2ss
stream {v,n,r32}, cvtsi2ss, cvtsi2sd
stream {v,n,r64}, cvtsi2ss, cvtsi2sd
stream {r32,v}, cvtss2si, cvtsd2si, cvttss2si, cvttsd2si
stream {r64,v}, cvtss2si, cvtsd2si, cvttss2si, cvttsd2si
in_each NO, NO, F16C, F16C, AVX512F
chain {v,h}, vcvtph2ps
chain {h,v,imm8}, vcvtps2ph
evex AVX512DQ
chain {v,v}, vcvtudq2ps, vcvtps2udq, vcvttps2udq, vcvtqq2pd, vcvtuqq2pd, vcvtpd2qq, vcvtpd2uqq, \
    vcvttpd2qq, vcvttpd2uqq
chain {v,h}, vcvtudq2pd, vcvtps2qq, vcvtps2uqq, vcvttps2qq, vcvttps2uqq
chain {h,v}, vcvtpd2udq, vcvttpd2udq, vcvtqq2ps, vcvtuqq2ps
on ZMM
stream {xmm,xmm,r64}, vcvtusi2ss, vcvtusi2sd
stream {r64,xmm}, vcvtss2usi, vcvtsd2usi, vcvttss2usi, vcvttsd2usi
evex BF16
chain {v,v,v}, vcvtne2ps2bf16
encoded chain, {h,v}, vcvtneps2bf16, 0x2272

family "half-precision-operations"
evex FP16
encoded chain, {v,v,v}, vaddph, 0x5058, vmulph, 0x5059, vsubph, 0x505C, vminph, 0x505D, \
    vmaxph, 0x505F, vscalefph, 0x612C
encoded chain, {v,v}, vgetexpph, 0x6142, vcvttph2uw, 0x507C, vcvttph2w, 0x517C, vcvtph2uw, 0x507D, \
    vcvtph2w, 0x517D, vcvtw2ph, 0x527D, vcvtuw2ph, 0x537D
encoded chain, {v,v,imm8}, vrndscaleph, 0x3008, vgetmantph, 0x3026, vreduceph, 0x3056
encoded chain, {v,h}, vcvtph2dq, 0x515B, vcvttph2dq, 0x525B, vcvttph2udq, 0x5078, \
    vcvtph2udq, 0x5079, vcvtph2psx, 0x6113
encoded chain, {h,v}, vcvtdq2ph, 0x505B, vcvtudq2ph, 0x537A, vcvtps2phx, 0x511D
encoded chain, {v,xmm}, vcvtph2pd, 0x505A, vcvttph2uqq, 0x5178, vcvtph2uqq, 0x5179, \
    vcvttph2qq, 0x517A, vcvtph2qq, 0x517B
encoded chain, {xmm,v}, vcvtpd2ph, 0x1515A, vcvtqq2ph, 0x1505B, vcvtuqq2ph, 0x1537A

; The three orders of a stem, from the suffix and the first one's code.
%macro encoded_orders 3
    encoded chain, {v,v,v}, %{1}132%2, %3, %{1}213%2, %3 + 0x10, %{1}231%2, %3 + 0x20
%endmacro
encoded_orders vfmaddsub, ph, 0x6196
encoded_orders vfmsubadd, ph, 0x6197
encoded_orders vfmadd, ph, 0x6198
encoded_orders vfmsub, ph, 0x619A
encoded_orders vfnmadd, ph, 0x619C
encoded_orders vfnmsub, ph, 0x619E
in_each NO, NO, FP16, NO, NO
encoded_orders vfmadd, sh, 0x6199
encoded_orders vfmsub, sh, 0x619B
encoded_orders vfnmadd, sh, 0x619D
encoded_orders vfnmsub, sh, 0x619F
encoded chain, {v,v,v}, vaddsh, 0x5258, vmulsh, 0x5259, vsubsh, 0x525C, vminsh, 0x525D, \
    vmaxsh, 0x525F, vscalefsh, 0x612D, vgetexpsh, 0x6143, vcvtsh2sd, 0x525A, vcvtsd2sh, 0x1535A, \
    vcvtsh2ss, 0x6013, vcvtss2sh, 0x501D
encoded chain, {v,v,v,imm8}, vrndscalesh, 0x300A, vgetmantsh, 0x3027, vreducesh, 0x3057
data HALVES
encoded steady, {v,v,v}, vdivsh, 0x525E
encoded chain, {v,v,v}, vsqrtsh, 0x5251
evex FP16
encoded steady, {v,v,v}, vdivph, 0x505E
encoded chain, {v,v}, vsqrtph, 0x5051
