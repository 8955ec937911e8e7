"""`ucodebench image`: boot media from the built kernel."""

import argparse
from itertools import repeat
from pathlib import Path

from ucbench import kernel_options, library, paths, terminal
from ucbench.errors import Failure, UsageError
from ucbench.files import walk
from ucbench.fleet import baselines, hosts
from ucbench.kernel_options import Options
from ucbench.media import folders, iso, payload
from ucbench.microcode.catalog import Catalog, Finding, Update, print_findings
from ucbench.microcode.files import read_catalog

# kind: (builder, default output)
_KINDS = {
    "iso": (iso.build, "ucodebench.iso"),
    "uefi": (folders.build_uefi, "ucodebench-uefi"),
    "ipxe": (folders.build_ipxe, "ucodebench-ipxe"),
    "kexec": (folders.build_kexec, "ucodebench-kexec"),
}

_EXAMPLES = """\
kinds:
  iso    one file for BIOS and UEFI, CD and USB stick, with a menu
  uefi   a folder to copy onto a FAT stick or an EFI system partition
  ipxe   a folder to serve by TFTP or HTTP; chain its ucodebench.ipxe
  kexec  a folder to copy to a running Linux host; run its kexec.sh. It ends
         with linger=120 then=reboot, unless --args says otherwise

examples:
  ucodebench image iso --ucode intel-ucode/ --args "mode=parallel"
  ucodebench image ipxe -o /srv/tftp/ucodebench --args "ask=30 mode=inspect\""""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    parser.add_argument("kind", choices=_KINDS, nargs="?", default="iso", metavar="KIND",
                        help="iso, uefi, ipxe or kexec (default: %(default)s)")
    parser.add_argument("-o", "--output", type=Path, metavar="PATH",
                        help="default: ucodebench.iso, or the folder ucodebench-KIND")
    parser.add_argument("--ucode", type=paths.existing, action="extend", nargs="+", metavar="PATH",
                        help="microcode files or folders (default: that of /lib/firmware)")
    parser.add_argument("--fleet", type=paths.existing, metavar="PATH",
                        help="as in `plan`: pack only what these machines need, and start each "
                             "from the revision that it runs")
    parser.add_argument("--args", type=kernel_options.checked, default={}, metavar="TEXT",
                        help="the kernel options to boot unattended (default: mode=inspect); "
                             "options without a mode= load the update. "
                             "`ucodebench --help` lists them")


def _check_output(kind: str, output: Path) -> None:
    if kind != "iso":
        if output.exists() and not output.is_dir():
            raise UsageError(f"{output} is not a folder")
    elif output.exists() and not output.is_file():
        raise UsageError(f"{output} is not a regular file: build the ISO, then copy it with dd")
    elif not output.parent.is_dir():
        raise UsageError(f"{output.parent}: no such folder")


def _check_boots(kind: str, options: Options, microcode: bytes) -> None:
    """Puts each boot that the image can make through the kernel's own check of its options."""
    problems = []
    if kind in ("uefi", "ipxe"):
        line = folders.uefi_options(options, microcode)
        problems += library.image_option_problems(line, bool(microcode), reads_files=True)
    if kind != "uefi":
        for entry in iso.entries(options, bool(microcode)).values() if kind == "iso" else [options]:
            line = kernel_options.join(entry)
            problems += library.image_option_problems(line, bool(microcode), reads_files=False)
    if problems:
        reasons = "\n".join(dict.fromkeys(problems))
        raise UsageError(f"the kernel would refuse this image: {reasons}")
    if microcode and "ucode" in options:
        terminal.say(f"warning: ucode= is replaced by the image's own {payload.NAME}; "
                     "name the files with --ucode instead")


def _items(options: Options, name: str) -> list[str]:
    return list(filter(None, options.get(name, "").strip('"').split(",")))


def _revisions(options: Options, name: str) -> list[int]:
    """A baseline may follow its CPU and a colon."""
    return [int(item.split(":")[-1], 16) for item in _items(options, name) if item != "each"]


def _check_revisions(options: Options, updates: list[Update]) -> None:
    """A revision that is in no file would fail on every machine."""
    for name in ["baseline", "revision"] if kernel_options.has_load_step(options) else ["baseline"]:
        for revision in set(_revisions(options, name)) - {one.revision for one in updates}:
            raise UsageError(f"{name}= names {revision:#x}, which is in none of the files")


def _raise_errors(findings: list[Finding]) -> None:
    print_findings(one for one in findings if one.severity != "error")
    if errors := [one.message for one in findings if one.severity == "error"]:
        raise Failure("\n".join(errors))


def _for_fleet(path: Path, catalog: Catalog, options: Options) -> tuple[list[Update], Options]:
    if "baseline" in options:
        raise UsageError("--fleet gives each machine its baseline: leave baseline= out")
    fleet = hosts.read_hosts(path, findings := list[Finding]())
    _raise_errors(findings)
    wanted = ({one.revision for one in catalog.updates} if _items(options, "revision") == ["each"]
              else set(_revisions(options, "revision")))
    needs = baselines.Needs(fleet, catalog, wanted, _items(options, "force") == ["on"])
    for warning in needs.warnings:
        terminal.say(f"warning: {warning}")
    if not needs.updates:
        raise Failure(f"no update was found for any machine in {path}")
    return ([one for one in catalog.updates if one in needs.updates],
            options | {"baseline": needs.baseline})


def _warn_of_spent_upgrade(options: Options) -> None:
    modes = _items(options, "mode")
    targets = [target for mode, target in zip(modes, _revisions(options, "revision") or repeat(0))
               if mode not in ("empty", "inspect")]
    if len(set(targets)) < len(targets) and kernel_options.has_load_step(options):
        rest = "time reloads" if _items(options, "reload") == ["on"] else "have nothing to load"
        terminal.say("warning: only the first run can upgrade, since a CPU keeps a revision until "
                     f"it is reset; later runs to that revision {rest}. Give each run its own "
                     "with revision=, or boot once for each mode.")


def _warn_of_default_mode(options: Options) -> None:
    if kernel_options.has_load_step(options):
        how = f"like={options['like']}" if "like" in options else "mode=parallel"
        loads = f"the update, with {how},"
    elif "baseline" in options:
        loads = "the baseline"
    else:
        return
    terminal.say(f"warning: --args has no mode=, so this image loads {loads} unattended on any "
                 "machine that boots it. Add mode=inspect to write nothing.")


def run(arguments: argparse.Namespace) -> int:
    build, default_output = _KINDS[arguments.kind]
    output = arguments.output or Path(default_output)
    _check_output(arguments.kind, output)
    options = given = arguments.args or {"mode": "inspect"}
    microcode, contents = b"", "no microcode: /lib/firmware has none, and none was named"
    if sources := arguments.ucode or payload.system_microcode():
        _raise_errors((catalog := read_catalog(sources)).findings)
        updates = catalog.updates
        if arguments.fleet:
            updates, options = _for_fleet(arguments.fleet, catalog, options)
        _check_revisions(given, updates)
        microcode = payload.pack(updates)
        contents = f"{terminal.count(len(updates), 'update')} from {', '.join(map(str, sources))}"
    elif arguments.fleet:
        raise UsageError(f"--fleet needs --ucode, since there is {contents}")
    if arguments.kind == "kexec":
        options = folders.kexec_options(options)
    _check_boots(arguments.kind, options, microcode)
    # An earlier ISO may lie in the folder of microcode.
    inputs = [f.path for f in walk.files(filter(None, [*sources, arguments.fleet]))
              if f.named or not f.path.endswith(".iso")]
    build(output, options, microcode, inputs)
    terminal.say(f"Wrote {output}, with {contents}.")
    terminal.say(f"Left alone, it boots with {kernel_options.join(options)}")
    if microcode and "mode" not in options:
        _warn_of_default_mode(options)
    _warn_of_spent_upgrade(options)
    return 0
