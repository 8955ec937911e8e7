#include "costs/remarks.h"

#include "kernel/log.h"
#include "kernel/summary.h"

void remarks_begin(unsigned step, const char *title, const struct core *core,
                   const struct controls *controls, bool is_virtual)
{
    const struct cpu *lead = core->threads[THREAD_LEAD];
    const char *type = controls_core_type_name(controls->core_type);
    log_open("core");
    log_keys("step=%u apic=%u", step, lead->local.apic_id);
    if (core->thread_count > 1)
        log_keys("sibling=%u", core->threads[THREAD_SIBLING]->local.apic_id);
    log_keys("type=%s affected=%s verw_clears=%s", type, controls->immunity ? "no" : "yes",
             controls->verw_clears ? "yes" : "no");
    log_close();

    summary_gap();
    summary_add("Step %u, %s, on package %u, core %u%s", step, title, lead->topology.package,
                lead->topology.core, is_virtual ? " (virtual: not a processor's figures)" : "");
    if (controls->core_type != CORE_UNIFORM)
        summary_add("  This CPU is a hybrid, and these figures are for its %s cores.", type);
    if (controls->immunity)
        summary_add("  This CPU is not affected by L1TF (%s), so it does not need these remedies "
                    "for it.",
                    controls->immunity);
}

void remarks_skip(unsigned step, const char *name, const char *reason)
{
    log_record("skip", "step=%u name=%s reason=%s", step, name, reason);
    summary_add("  Skipped %s: %s.", name, reason);
}
