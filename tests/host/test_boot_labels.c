/* Records, labels and warnings say what was done, not what was asked. */
#include "tests/fake/scenario.h"

#define EVERYTHING "width=2 flush=on cache=dirty nmi=on stage=on force=on"

static const struct scenario rows[] = {
    {"a load names every setting",
     {"mode=serial " EVERYTHING, UPDATE, .enumeration = 0x10},
     {"result width=2 flush=on cache=dirty nmi=on stage=on force=on",
      "say Run 0, mode=serial width=2 flush=on cache=dirty nmi=on stage=on. Freeze (upgrade): 2",
      "say Updated 0x200003a -> 0x200005e on 8 of 8 threads, with 4 writes.",
      "0 note code=no-effect"},
     4},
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
     {"say Would load 0x200003a -> 0x200005e on 8 of 8 threads. Not safe to load under a running "
      "OS: needs 0x2000050."}},
    {"also if only one core is behind",
     {"mode=inspect", .updates = {{FAKE_NEW, .minimum = FAKE_OLD}},
      .quirks = {{QUIRK_REVISION, 6, FAKE_OLD - 1}}},
     {"say Not safe to load under a running OS: needs 0x200003a."}},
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
