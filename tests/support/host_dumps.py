"""Generates what Linux hosts print about their CPUs."""

from ucbench.fleet import hosts

_FLAGS = " ".join(f"flag_{number}" for number in range(130))


def cpuinfo(family=6, model=85, stepping=4, revision=0x200005A, threads=2, vendor="GenuineIntel",
            flags="", first=0):
    return "".join(
        f"processor\t: {number}\nvendor_id\t: {vendor}\ncpu family\t: {family}\n"
        f"model\t\t: {model}\nmodel name\t: Test CPU @ 2.10GHz\nstepping\t: {stepping}\n"
        f"microcode\t: {revision:#x}\ncpu MHz\t\t: {2100 + number}.000\ncache size\t: 20480 KB\n"
        f"physical id\t: 0\nsiblings\t: 20\ncore id\t\t: {number // 2}\ncpu cores\t: 10\n"
        f"apicid\t\t: {number}\ninitial apicid\t: {number}\nfpu\t\t: yes\nfpu_exception\t: yes\n"
        f"cpuid level\t: 22\nwp\t\t: yes\nflags\t\t: {_FLAGS} {flags}\nbugs\t\t: spectre_v1\n"
        "bogomips\t: 4200.00\nclflush size\t: 64\ncache_alignment\t: 64\n"
        "address sizes\t: 46 bits physical, 48 bits virtual\npower management:\n\n"
        for number in range(first, first + threads)
    )


LSCPU = """\
Architecture:            x86_64
Vendor ID:               GenuineIntel
  BIOS Vendor ID:        Intel
  Model name:            Test CPU @ 2.10GHz
    BIOS CPU family:     179
    CPU family:          6
    Model:               85
    Stepping:            4
"""
BANNER = "Linux version 6.1.0 (gcc 12.2.0) #1 SMP"
SKYLAKE = "smpboot: CPU0: Intel(R) Xeon(R) CPU @ 2.10GHz (family: 0x6, model: 0x55, stepping: 0x4)"
MILAN = "smpboot: CPU0: AMD EPYC 7763 64-Core Processor (family: 0x19, model: 0x1, stepping: 0x1)"


def dmesg(*lines, prefix="[    0.123456] "):
    return "".join(f"{prefix}{line}\n" for line in lines)


def metric(revision, labels=""):
    return (f'node_cpu_info{{cachesize="20480 KB",core="0",cpu="0",family="6",{labels}'
            f'microcode="{revision:#x}",model="85",model_name="Test CPU",stepping="4",'
            'vendor="GenuineIntel"} 1\n')


def read_fleet(path, findings=None):
    return hosts.read_hosts(path, [] if findings is None else findings)
