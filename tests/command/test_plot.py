"""`ucodebench plot`, on generated logs."""

from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from support import boot_logs
from support.boot_logs import MS, boot
from support.host_command import ucodebench
from support.studies import study_of
from ucbench.render import plots


def drawn(log, kind, count=1):
    chosen = [one for one in plots.collect(study_of(log, keep_cpus=True)) if one.kind == kind]
    assert len(chosen) == count
    figures = [Figure() for _ in chosen]
    for picture, figure in zip(chosen, figures):
        picture.draw(figure)
    return [axes for figure in figures for axes in figure.axes]


@pytest.mark.parametrize("threads", [8, 254])
def test_serial_stands_beside_parallel_on_one_scale(threads):
    log = b"".join(boot(mode, ms * MS, threads=threads) for mode, ms in
                   [("parallel", 10), ("serial", 900), ("serial", 400), ("serial", 300)])
    serial, parallel = drawn(log, "timeline")
    assert (serial.get_title(), parallel.get_title()) == ("serial: 400.0 ms", "parallel: 10.00 ms")
    assert serial.get_xlim() == parallel.get_xlim()
    loads = [path.get_extents() for path in serial.collections[3].get_paths()]
    assert [round(box.y0 + box.height / 2) for box in loads] == list(range(0, threads, 2))
    assert [box.x0 for box in loads[1:]] == pytest.approx([box.x1 for box in loads[:-1]])


def test_a_failed_run_is_drawn_but_given_no_time():
    assert drawn(boot(outcome="ignored"), "timeline")[0].get_title() == "parallel: failed (ignored)"


def test_slowdown_against_exit_rate_for_each_policy():
    sweep = drawn(boot(late=list(boot_logs.l1tf())), "l1tf")[0]
    lines = dict(zip((text.get_text() for text in sweep.get_legend().get_texts()), sweep.lines))
    assert len(lines) == 6
    assert list(lines["gang"].get_xdata()) == [10**3, 10**4, 10**5, 10**6]
    assert list(lines["gang"].get_ydata()) == pytest.approx([1.02, 1.2, 3, 21])


@pytest.mark.parametrize("rate, affected, marks, words", [
    (50_000, "yes", [50_000], "smt-off beats gang above 50,000 exits a second."),
    ("never", "yes", [], "smt-off did not overtake gang"),
    (0, "no", [], "This CPU is not affected by L1TF"),
])
def test_the_crossover_is_marked(rate, affected, marks, words):
    found = [("core", dict(step=1, affected=affected)), ("crossover", dict(step=1, rate=rate))]
    sweep = drawn(boot(late=[*boot_logs.l1tf(), *found]), "l1tf")[0]
    assert [line.get_xdata()[0] for line in sweep.lines[6:]] == marks
    assert sweep.get_title("left").startswith(words)


@pytest.mark.parametrize("kept", ["sweep", "pio"])
def test_half_of_the_l1tf_step_is_drawn(kept):
    late = [record for record in boot_logs.l1tf() if record[1]["workload"] == kept]
    (picture,) = plots.collect(study_of(boot(late=late)))
    drawing = plots.render(picture, "svg")
    assert (b"VM exits per second" in drawing) == (kept == "sweep") and b"smt-off" in drawing


def test_files(tmp_path):
    name = "--><script>$\\x$</script>\x07"
    late = [*boot_logs.costs(1, verw=40), *boot_logs.l1tf()]
    (tmp_path / "a.log").write_bytes(boot(machine={"hypervisor": name}, late=late))
    ucodebench("plot", "a.log", cwd=tmp_path)
    for file in ("plot.svg", "plot-2.svg", "plot-3.svg"):
        assert not [tag for tag in ElementTree.parse(tmp_path / file).iter() if "script" in tag.tag]
        assert "emulated or modelled" in (tmp_path / file).read_text()
    for name in ("plot.svg", "a.png", "a.png"):  # Each replaces an earlier one.
        ucodebench("plot", "a.log", "--kind", "timeline", "-o", name, cwd=tmp_path)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_label_keeps_its_settings_and_its_time():
    settings = dict(width=16, flush="on", cache="dirty", nmi="on", stage="on")
    title = drawn(boot(result=settings), "timeline")[0].get_title()
    assert title == "parallel width=16 flush=on cache=dirty nmi=on stage=on: 10.00 ms"


def test_each_cpu_starts_at_its_wake():
    log = boot(result={"state": "idle"}, cpu=lambda apic: {"wake": apic * MS})
    spin, idle = drawn(boot() + log, "timeline")
    assert idle.get_title() == "parallel state=idle: 10.00 ms"
    starts = [[path.get_extents().x0 for path in axes.collections[0].get_paths()]
              for axes in (spin, idle)]
    assert starts == [[0, 0, 0, 0], [0, 1, 2, 3]] and idle.get_xlim()[1] >= 13


def test_a_modes_states_share_a_picture_and_all_modes_a_scale():
    log = b"".join(boot(mode, ms * MS + len(state), result={"state": state})
                   for mode, ms in (("serial", 40), ("parallel", 10))
                   for state in ("spin", "idle", "guest"))
    panels = drawn(log, "timeline", count=2)
    assert [len(axes.figure.axes) for axes in panels] == [3] * 6
    assert len({axes.get_xlim() for axes in panels}) == 1
