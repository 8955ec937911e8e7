"""Generates logs as the kernel prints them, with times that a test chooses."""

import random
import re
import zlib

from ucbench.log import records, splitter

HZ = 2_000_000_000
MS = HZ // 1000
PHASES = ("gather", "wait", "flush", "load", "siblings", "release")
REBOOT_NOTICE = b"Rebooting.\r\n"


def run_records(number, mode, ticks, threads, kind, outcome, before, target, result, cpu,
                update):
    cores = max(1, threads // 2)
    load = ticks * 97 // 100 // (cores if mode == "serial" else 1)
    gather = ticks // 100
    after = target if outcome in ("updated", "reloaded") else before
    if kind != "empty":
        yield "update", dict(run=number, signature="0x50654", revision=target, size=32768,
                             sha256="ab" * 32, live="yes") | update
    cpus = []
    for apic in range(threads):
        core, thread = divmod(apic, 2)
        wait = (core * load if mode == "serial" else 0) + thread * load
        times = [gather, wait, 0, 0 if thread else load, gather // cores]
        cpus.append(times + [max(0, ticks - sum(times))])
        yield "cpu", dict(run=number, apic=apic, package=0, core=core, thread=thread,
                          before=before, after=after, outcome=outcome,
                          **dict(zip(PHASES, cpus[-1]))) | cpu(apic)
    for index, name in enumerate(PHASES):
        span = max(sum(cpu[:index + 1]) for cpu in cpus) - min(sum(cpu[:index]) for cpu in cpus)
        column = [cpu[index] for cpu in cpus]
        yield "phase", dict(run=number, name=name, ticks=span, sum=sum(column), max=max(column))
    yield "result", dict(run=number, mode=mode, kind=kind, outcome=outcome, writes=cores,
                         ticks=ticks, width=int(mode == "serial"), flush="off", nmi="off",
                         stage="off", force="off", cache="clean") | result


def lines(mode="parallel", ticks=10 * MS, *, threads=4, kind="upgrade", outcome="updated", hz=HZ,
          before="0x43", target="0x5e", machine={}, result={}, early=(), late=(), options=None,
          marked=True, cpu=lambda apic: {}, update={}):
    """One boot, a record to a line. `ticks` may be a list, for as many runs.

    `machine`, `update` and `result` hold further keys of those records; `cpu` gives each CPU's.
    """
    seed = random.Random(repr((mode, ticks)))
    mark = {"boot": seed.randrange(1 << 40)} if marked else {}
    runs = ticks if isinstance(ticks, list) else [ticks]
    body = [
        ("begin", dict(version="0.1.0", loader="multiboot2", options=options or f"mode={mode}")),
        ("clock", dict(hz=hz, source="hpet")),
        *[("phase", dict(name=name, ticks=seed.randrange(MS, 9 * MS)))
          for name in ("calibrate", "discover", "init", "sipi", "online")],
        ("machine", dict(vendor="GenuineIntel", signature="0x50654", platform="0x80",
                         hypervisor="none", listed=threads, threads=threads, packages=1,
                         cores=max(1, threads // 2), apic="xapic", model="Test CPU") | machine),
        *early,
    ]
    for number, time in enumerate(runs):
        body += run_records(number, mode, time, threads, kind, outcome, before, target, result, cpu,
                            update)
    body += late
    passed = outcome in ("updated", "reloaded", "ready", "current", "done")
    passed &= "error" not in dict(body)
    log = [records.encode(seq, kind, keys | mark) for seq, (kind, keys) in enumerate(body)]
    end = dict(verdict="pass" if passed else "fail", records=len(log), **mark)
    return [*log, records.encode(len(log), "end", end)]


def boot(*arguments, **keywords):
    *head, end = lines(*arguments, **keywords)
    return b"".join(head) + b"\r\nA summary for people: freeze 123456 us\r\n" + end


def rewritten(log, old, new):
    """With new marks and checksums. A damaged record stays damaged."""
    def rewrite(match):
        if zlib.crc32(match[1]) != int(match[2], 16):
            return match[0]
        text = re.sub(old, new, match[1].replace(b"boot=", b"boot=1"))
        return b"%s *%08x" % (text, zlib.crc32(text))

    return re.sub(rb"(UCB1 .*) \*(\w{8})", rewrite, log)


def silent(**keys):
    """A boot that hangs in its load."""
    log = lines(early=[("update", dict(run=0, revision="0x5e", live="yes")),
                       ("start", dict(run=0, mode="parallel", before="0x43"))], **keys)
    return b"".join(log[:10])


def digest_of(log, drop=lambda record: False, **end_keys):
    """As the kernel writes it, leaving out the records that `drop` names."""
    (full,) = splitter.parse(log)
    begin, *middle, end = full.records
    kept, omitted = [("begin", begin.fields | {"digest": "yes"})], {}
    for record in middle:
        if drop(record):
            omitted[record.type] = omitted.get(record.type, 0) + 1
        elif record.type != "cpu" and (record.type != "update" or record.fields["run"] == "0"):
            kept.append((record.type, record.fields))
    kept += [("omitted", omitted | {"boot": end.mark})] * bool(omitted)
    kept.append(("end", end.fields | {"records": len(kept)} | end_keys))
    return b"".join(records.encode(seq, *record) for seq, record in enumerate(kept))


def costs(step, **medians):
    return [("cost", dict(step=step, name=name, min=median // 2, median=median, p99=median * 2,
                          samples=1000)) for name, median in medians.items()]


def probed(ratios, *, noise=0.01, clock=1, first="0x43", last="0x5e", early=(), **keywords):
    """A boot with steps=costs,load,costs. A probe has its ratio, or else "new" or "gone"."""
    def compared(name, ratio):
        keys = {"from": 0, "step": 2, "name": name, "verdict": ratio}
        if isinstance(ratio, str):
            return keys
        moved = "slower" if ratio > 1 else "faster"
        quiet = "same" if noise <= 0.05 else "unsure"
        return keys | dict(ratio=f"{ratio:.3f}", noise=f"{noise:.3f}",
                           verdict=moved if abs(ratio - 1) > max(noise, 0.05) else quiet)

    late = [("running", dict(step=2, revision=last)),
            *(("impact", compared(*probe)) for probe in ratios.items()),
            ("speed", compared("clock", clock) | {"noise": "0.001"})]
    return boot(early=[*early, ("running", dict(step=0, revision=first))], late=late, **keywords)


def l1tf():
    """Each exit costs a policy a fixed share of a second, and smt-off halves the throughput."""
    points = [("pio", 800_000), ("timer", 40_000), ("compute", 100)]
    points += [("sweep", rate) for rate in (1_000, 10_000, 100_000, 1_000_000)]
    for workload, rate in points:
        gang = 1 + rate * 2e-5
        policies = {"none": 1, "flush": 1 + rate * 1e-6, "gang": gang,
                    "gang-flush": gang + rate * 1e-6, "smt-off": 2, "adaptive": min(gang, 2.1)}
        for policy, slowdown in policies.items():
            fields = dict(step=1, workload=workload, policy=policy, exits=rate // 10,
                          ticks=round((HZ + rate * 1000) * slowdown))
            yield "l1tf", fields | ({"rate": rate} if workload == "sweep" else {})
