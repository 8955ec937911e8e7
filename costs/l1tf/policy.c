#include "costs/l1tf/policy.h"

const struct policy_row policies[POLICY_COUNT] = {
    [POLICY_NONE] = {"none", SCHEDULE_FREE, false},
    [POLICY_FLUSH] = {"flush", SCHEDULE_FREE, true},
    [POLICY_GANG] = {"gang", SCHEDULE_GANG, false},
    [POLICY_GANG_FLUSH] = {"gang-flush", SCHEDULE_GANG, true},
    [POLICY_SMT_OFF] = {"smt-off", SCHEDULE_LEAD_ALONE, false},
    [POLICY_ADAPTIVE] = {"adaptive", SCHEDULE_ADAPTIVE, false},
};
