; The .sbat section, without which shim refuses to start the image. Its CSV columns are component,
; generation, vendor, package, version and URL. Raise our generation to revoke older builds.

section .sbat progbits alloc noexec nowrite align=4096
    db "sbat,1,SBAT Version,sbat,1,https://github.com/rhboot/shim/blob/main/SBAT.md", 10
    db "ucodebench,1,The ucodebench project,ucodebench,", VERSION
    db ",file:///usr/share/doc/ucodebench", 10
