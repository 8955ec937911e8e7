; Every symbol is hidden, so that position-independent code reaches it without a GOT.

%macro function 1
global %1:function hidden
%1:
%endmacro

%macro place 1
global %1:hidden
%1:
%endmacro

section .note.GNU-stack noalloc noexec nowrite progbits
