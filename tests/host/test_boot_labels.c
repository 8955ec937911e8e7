/* Records, labels and warnings say what was done, not what was asked. */
#include <string.h>

#include "tests/fake/scenario.h"

#define EVERYTHING "width=2 flush=on cache=dirty nmi=on stage=on force=on"
#define LIVE_UPDATE .updates = {{FAKE_NEW, .minimum = FAKE_OLD}}
#define AVX2 BIT(5)
#define RTM BIT(11)

static void screen_says_not_safe(const struct fake_trace *trace)
{
    const char *words = "Not safe to load under a running OS: it removes AVX2";
    assert_non_null(memmem(trace->screen, sizeof(trace->screen), words, strlen(words)));
}

static const struct scenario rows[] = {
    {"a load names every setting",
     {"mode=parallel " EVERYTHING, UPDATE, .enumeration = 0x10},
     {"result width=2 flush=on cache=dirty nmi=on stage=on force=on",
      "say Run 0, mode=parallel width=2 flush=on cache=dirty nmi=on stage=on. Freeze (upgrade): 2",
      "say Updated 0x200003a -> 0x200005e on 8 of 8 threads, with 4 writes.",
      "0 note code=no-effect"},
     4},
    {"no run that loads several cores at once is called serial",
     {"mode=parallel,serial width=2", UPDATE},
     {"1 error code=option message~width=2 contradicts it", "0 result"},
     .fails = true},
    {"serial may state its own width", {"mode=serial width=1", UPDATE}, {"result width=1"}, 4, 1},
    {"an empty run neither flushes, dirties nor stages",
     {"mode=empty " EVERYTHING, UPDATE, .enumeration = 0x10},
     {"result width=2 flush=off cache=clean nmi=on stage=off force=off", "note code=no-effect",
      "say Run 0, mode=empty width=2 nmi=on. The"}},
    {"inspect stops no CPU",
     {"mode=inspect " EVERYTHING, UPDATE},
     {"result width=0 flush=off cache=clean nmi=off stage=off force=on",
      "say Run 0, mode=inspect.\n"}},
    {"nor does a load that finds nothing to do",
     {"flush=on cache=dirty nmi=on", UPDATE, .revision = FAKE_NEW},
     {"result outcome=current flush=off cache=clean nmi=off",
      "say Nothing newer to load than 0x200005e"}},
    {"an update that is not live says what it needs",
     {"mode=inspect", .updates = {{FAKE_NEW, .minimum = 0x2000050}}},
     {"say Would load 0x200003a -> 0x200005e on 8 of 8 threads.\n  Not safe to load under a "
      "running OS: needs 0x2000050."}},
    {"also if only one core is behind",
     {"mode=inspect", .updates = {{FAKE_NEW, .minimum = FAKE_OLD}},
      .quirks = {{QUIRK_REVISION, 6, FAKE_OLD - 1}}},
     {"say Not safe to load under a running OS: needs 0x200003a."}},
    {"an update that takes nothing away may be loaded live",
     {LIVE_UPDATE, .features = {AVX2}, .gained = {RTM}},
     {"say It may be loaded under a running OS."},
     4},
    {"one that takes a feature may not, whatever its header says",
     {LIVE_UPDATE, .features = {AVX2 | RTM}, .lost = {AVX2 | RTM}, .has_screen = true},
     {"update live=yes", "say Not safe to load under a running OS: it removes AVX2, RTM.",
      "never say may be loaded"},
     4,
     .check = screen_says_not_safe},
    {"nor if only some CPUs lose it, or its header is silent",
     {UPDATE, .features = {AVX2}, .lost = {AVX2}, .quirks = {{QUIRK_KEEPS_FEATURES, 0}}},
     {"say it removes AVX2.", "never say may be loaded"},
     4},
    {"nor if a reload takes it",
     {"reload=on", LIVE_UPDATE, .revision = FAKE_NEW, .features = {AVX2}, .lost = {AVX2}},
     {"say it removes AVX2."},
     4},
    {"nor is it called live if the features could not be compared",
     {"timeout=100", LIVE_UPDATE, .quirks = {{EVENT_HANG, 3, 0, "survey", FAKE_FIRST_LOAD_WINDOW}}},
     {"result outcome=updated", "never say may be loaded"},
     4,
     .fails = true},
    {"mode=inspect has an effect on a baseline, even with no load step",
     {"mode=inspect steps=l1tf baseline=0x200005e", UPDATE},
     {"0 warning", "baseline outcome=ready"}},
    {"another mode has none",
     {"mode=serial steps=l1tf baseline=0x200005e", UPDATE},
     {"1 warning code=no-load-step message~mode= has no effect", "baseline outcome=updated"},
     4},
    {"nor has a revision",
     {"revision=0x200005e steps=l1tf", UPDATE},
     {"1 warning", "warning code=no-load-step message~revision= has no effect"}},
    {"words that loaders add are passed over, with a note",
     {"BOOT_IMAGE=/k mode=empty initrd=initrd.magic BOOTIF=01-52-54-00-12-34-56 ip=1:2:3:4"},
     {"1 note code=loader-words message~4 of them", "result outcome=done"}},
};

int main(void)
{
    return scenario_run_all("labels", rows, COUNT_OF(rows));
}
