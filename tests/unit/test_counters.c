// What is done with the hardware counters' values on the host.
#include "unit.h"

#include "base/util.h"
#include "counters/range.h"

TEST(a_shorter_range_has_higher_rates_and_the_same_counts) {
    const struct {
        const char *name;
        double value;
    } cases[] = {
        {"dram__bytes.sum", 100},
        {"dram__bytes.sum.per_second", 400},
        {"sm__issue_active.avg.pct_of_peak_sustained_elapsed", 400},
        {"sm__inst_executed.avg.per_cycle_elapsed", 400},
        {"sm__warps_active.avg.pct_of_peak_sustained_active", 100},
        {"lts__t_sector_hit_rate.pct", 100},
        {"sm__cycles_elapsed.max", 25},
        {"gpu__time_duration.sum", 25},
        {"sm__cycles_elapsed.avg.per_second", 100},
        {"dram__bytes.sum.peak_sustained", 100},
        {"dram__bytes.sum.peak_sustained_elapsed", 25},
        {"dram__bytes.sum.peak_sustained_elapsed.per_second", 100},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_float_equal(range_shorten_metric(cases[i].name, 100, 0.25), cases[i].value, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shorter_range_has_higher_rates_and_the_same_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
