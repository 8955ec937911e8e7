/* Reads the revision, features and load controls of every CPU, and logs what the machine is. */
#include "ucode/survey.h"

#include "kernel/cpu/x86.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "kernel/summary.h"
#include "smp/dispatch.h"

/* Two arrays in turn, so that the report of a hang never reads a survey that is half made. */
static struct survey *latest, *spare;

void survey_create(void)
{
    latest = cpus_allocate(sizeof(*latest));
    spare = cpus_allocate(sizeof(*spare));
}

static void survey_self(struct cpu *self, void *context)
{
    struct survey *survey = (struct survey *)context + self->index;
    survey->cpu.vendor = processor_vendor();
    survey->cpu.signature = processor_leaf(LEAF_FEATURES, 0).eax;
    survey->cpu.cache_per_core = processor_cache_sizes().last_level / (cpus.cores / cpus.packages);

    const struct vendor_ops *ops = vendor_ops_for(survey->cpu.vendor);
    survey->revision_faults = !ops->read_revision(&survey->cpu.running);
    features_read(&survey->features);
    if (ops->survey)
        ops->survey(survey);
}

void survey_take(void)
{
    struct survey *fresh = spare;
    dispatch_all("survey", survey_self, fresh);
    spare = latest;
    latest = fresh;
}

const struct survey *survey_latest(void)
{
    return latest;
}

void survey_set_revision(const struct cpu *cpu, uint32_t revision)
{
    latest[cpu->index].cpu.running = revision;
}

void survey_log_machine(size_t listed)
{
    const struct processor *processor = &machine.processor;
    const struct smbios_names *names = &machine.names;
    uint32_t platform = intel_platform_id();
    const char *apic = cpus.boot->x2apic ? "x2apic" : "xapic";

    log_open("machine");
    log_keys("vendor=%s signature=0x%x platform=%u hypervisor=%s listed=%zu threads=%zu cores=%zu "
             "packages=%zu apic=%s",
             processor->vendor_name, processor->signature, platform,
             processor->hypervisor[0] ? processor->hypervisor : "none", listed, cpus.threads,
             cpus.cores, cpus.packages, apic);
    const char *const optional[][2] = {
        {"emulator", machine.emulator},
        {"model", processor->brand},
        {"maker", names->maker},
        {"product", names->product},
        {"firmware", names->firmware_version},
    };
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        if (optional[i][1] && optional[i][1][0])
            log_keys("%s=%s", optional[i][0], optional[i][1]);
    }
    log_close();

    summary_add("Topology: %zu of %zu threads answered; cores %zu, packages %zu; %s", cpus.threads,
                cpus.count, cpus.cores, cpus.packages, apic);
}

void survey_log_uniform(void)
{
    const struct survey *boot = &latest[cpus.boot->index];
    if (!boot->has_enumeration)
        return;
    const char *scope = boot->scope_unknown ? "unknown" : intel_scope_name(boot->write_scope);
    size_t needed = cpus_count_of(boot->write_scope);
    log_record("uniform", "scope=%s needed=%zu staging=%s rollback=%s", scope, needed,
               boot->can_stage ? "yes" : "no", boot->can_roll_back ? "yes" : "no");
    summary_add("Scope of one write: %s; writes needed: %zu", scope, needed);
}

void survey_log_revision(unsigned step)
{
    const struct survey *boot = &latest[cpus.boot->index];
    machine.revision = boot->cpu.running;
    if (!boot->revision_faults)
        log_record("running", "step=%u revision=0x%x", step, boot->cpu.running);
}
