"""What hosts and the tools that ask them print. A new form is a new row."""

# Lines that name a host, from their start. A `header` opens the host's output. So does `failed`,
# but `lost` may stand anywhere. A `title` may be a host's, or that of a part of one host's dump.
MARKS = (
    ("header", r"\[\d+\] [\d:]+ \[SUCCESS\] (\S+)"),  # pssh
    ("failed", r"\[\d+\] [\d:]+ \[FAILURE\] (\S+)"),
    ("header", r"(\S+) \| (?:CHANGED|SUCCESS)\b(?: \| rc=0 \| \(stdout\))?"),  # ansible
    ("failed", r"(\S+) \| (?:FAILED|UNREACHABLE|SKIPPED)\b"),
    ("header", r"(?:ok|changed): \[([^\s\]]+)\]"),  # ansible-playbook
    ("failed", r"fatal: \[([^\s\]]+)\]"),
    ("header", r"-{15,16}\s*\n(\S+)(?: \(\d+\))?\s*\n-{15,16}"),  # clush -b, dshbak
    ("header", r"==> (.+) <=="),  # head, tail
    ("header", r":{14}\s*\n(.*\S)\s*\n:{14}"),  # more
    ("lost", r"(?:clush|pdsh@\S+): (\S+): "),
    ("lost", r"ssh: (?:connect to host|Could not resolve hostname) (\S*[^\s:])"),
    ("lost", r"\w+@(\S+): Permission denied"),
    ("lost", r"(?:grep|cat|head|tail): (?:cannot open ')?([^\s']+)(?:' for reading)?: "),
    ("lost", r'up\{.*\binstance="([^"\n]+)".*\} 0\b'),  # Prometheus
    ("title", r"(?:[=*-]{3,}|==|#+) ?(\w[\w.@-]{,253}?) ?[=*#-]*(?= *\n)"),  # a shell loop's echo
    ("title", r"(\w[\w.-]*):(?= *\n {4}\S)"),  # salt
)
# Names within a line. The first is the prefix of pdsh, clush, grep -H and parallel --tag.
PREFIX = (r"(?!(?i:(?:kernel|smpboot|microcode|warning|ssh|clush|grep|pdsh@\S+):"
          r"|cpu0: (?:intel|amd)|[\dt-]+:\d\d:|\d+:\S))"  # Neither these tags nor stamps are names.
          r"([\w./][\w.@/\[\],+-]*)(?::(?:\d+:(?!\d\d:))? ?|\t(?!\s*:))")
INSTANCE = r'node_cpu_\w*info\{.*\binstance="([^"]+)"'
# The end of a path that says which dump a file is, and not whose.
DUMP_PATH = (r"(?i)(^|/)(sys/(devices|bus)/.*|(proc/|var/log/|var/run/|sos_commands/\w+/)?"
             r"(cpuinfo|dmesg|lscpu|messages|syslog|kern)([.-](txt|log|boot|gz|\d+))*)$")
# The files of a support bundle that are read, after the bundle's folder: sosreport, supportconfig.
BUNDLED = (r"(.*?)(?<![^/:])(proc/cpuinfo|sys/(?:devices|bus)/.*/processor_flags"
           r"|sos_commands/\w+/(?:dmesg|lscpu|x[lm]_dmesg)|(?P<suse>hardware|boot|xen)\.txt)")
SUSE_SECTION = r"(?m)^#==\[.*\n# .*(?:cpuinfo|lscpu|dmesg)\b.*((?:\n(?!#==\[).*)*)"

# The rest is matched in lower case. In syslog, the host's name is between the stamp and the tag.
STAMP = r"\w+ \d{4}-\d\d-\d\d \S+ [a-z]{3,5} |.*\d:\d\d:\d\d\S*"
SYSLOG_TAG = r"(?<!\S)kernel(?:\[\d+\])?(?::| -) "
NO_HOST = (r"(kern\w*\W)?(kern|debug|info|notice|warn|warning|err|error|crit|alert|emerg)"
           r"|localhost(\.localdomain)?|[ap]m|\d+(\.\d+)?|\W.*|.*[^\w.-].*")

NAMES_CPU = r"stepping(?:\s*[:=]| \w+ \(raw)|sig=0x"  # Every form below has one of these.

# /proc/cpuinfo and lscpu list fields.
FIELD = (r"\n[ \t>]*((?:processor|architecture|vendor[_ ]id|cpu family|model|stepping|microcode"
         r"|cache size|cpu cores)(?: version)?[ \t]*:[ \t]*\S*)(?: kb)?[ \t]*(?=\n)")
JSON_FIELD = r'\{(?=[^{}]*"field": ?"([^"]*)")(?=[^{}]*"data": ?"([^"]*)")'  # lscpu -J
METRIC = r"node_cpu_info\{(.*)"  # node_exporter, whose labels are these fields
LABELS = {"cpu": "processor", "vendor": "vendor id", "family": "cpu family", "model": "model",
          "stepping": "stepping", "microcode": "microcode"}
PLATFORM_MASK = r"processor_flags(?:\s*:| <==)\s*(0x[0-9a-f]+)\b"

# The logs of Linux, Xen and FreeBSD. A line is looked at if it has a cue, and the first row counts.
CUES = ("microcode", "stepping", "linux version", "hypervisor", "paravirtualized")
# These matter only to a guest, or if a CPU is shown more than once.
LATER_CUES = ("xen", "control_d", "virtualization type", "freebsd", "reboot", "pm: ", "non-boot")
_REVISION = r"(?P<revision>0x[0-9a-f]+)\b"
LOG = (
    ("banner", r"linux version \d+\.\d+\S* \(|xen version \d\S* \(|\d the freebsd project"),
    # In Linux 3.x this had bare hex: (fam: 06, model: 3e, stepping: 04).
    ("cpu", r"\(fam(?:ily)?: (\w+), model: (\w+), stepping: (\w+)\)"),
    ("cpu", r'(?:stepping \w+ \(raw |origin ?= ?"\w+" id ?= ?)(?P<signature>\w+)'),
    ("listed", rf"microcode:.{{,20}} sig=(?P<signature>\w+), pf=(?P<pf>\w+), revision={_REVISION}"),
    ("listed", rf"(?:microcode: cpu\d+: patch_level=|cpu\d+/microcode/version: ?){_REVISION}"),
    ("current", rf"(?:microcode: current|bsp microcode) revision: {_REVISION}"),
    ("early", rf"microcode:? updated early(?: to revision|: \w+ ->) {_REVISION}"),
    ("loaded", r"microcode\b.{,80}(?:updated to revision |new patch_level=|revision: \w+ -> "
               r"|updated from (?:revision )?\w+ to "
               rf"|reload completed, microcode revision: (?!\w+ ->)){_REVISION}"),
    ("failed", r"microcode: .{,80}(?:update.{,80} failed|load incomplete|reload failed)"),
    ("driver", r"microcode update driver"),
    ("resume", r"pm: (?:suspend|hibernation)|enabling non-boot cpus"),
    ("reboot", r"reboot: (?:restarting|power down)|rebooting\.\.\."),
    ("dom0", r"\(xen\)|xen_acpi_processor|xen: (?:registering gsi|sci override)|\bcontrol_d\b"
             r"|virtualization type: none"),
    ("guest", r"hypervisor(?: detected| vendor ?:|: origin)|paravirtualized kernel on (?!bare)"
              r'|^[> ]*flags ?:.* hypervisor\b|flag="hypervisor"'),
)
