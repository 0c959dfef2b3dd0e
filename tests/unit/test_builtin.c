// SPDX-License-Identifier: MIT
// The built-in formulas against arithmetic by event number, and the manual against the tables.
#include "support/texts.h"

#include <math.h>

#include "collector/builtin.h"
#include "support/planning.h"

#define FLUSH 0 // 0x8162's place in the counts below

// Evaluates a metric of the default plan over two seconds.
static void expect(uint32_t midr, uint64_t events, const double counts[64], const char *metric,
                   double expected)
{
    struct hv_host host = host_of(midr, 6, events);
    CLEANUP(plan_free) struct plan *plan = NULL;
    double inputs[FORMULA_MAX_INPUTS];
    struct error error;

    assert_int_equal(plan_text("", 0, &host, &plan, &error), 0);
    const struct plan_formula *formula = find_formula(plan, 0, metric);
    assert_non_null(formula);
    assert_int_not_equal(formula->rows, 0);

    for (unsigned int i = 0; i < formula->nr_inputs; i++) {
        uint16_t code = plan->cores[0].series[formula->inputs[i].series[0]].code;

        inputs[i] = counts[code == 0x8162 ? FLUSH : code];
    }
    double value = formula_evaluate(formula->formula, inputs, 2);
    if (!(fabs(value - expected) < 1e-9))
        fail_msg("%s on %#x is %g, not %g", metric, midr, value, expected);
}

TEST(ratios_use_the_right_events)
{
    static const struct {
        const char *metric;
        double factor;
        unsigned int over, under;
    } ratios[] = {
        {"ipc", 1, 0x08, 0x11},
        {"l1d_miss_ratio", 1, 0x03, 0x04},
        {"l1d_mpki", 1000, 0x03, 0x08},
        {"l1i_miss_ratio", 1, 0x01, 0x14},
        {"l1i_mpki", 1000, 0x01, 0x08},
        {"l2_miss_ratio", 1, 0x17, 0x16},
        {"l2_mpki", 1000, 0x17, 0x08},
        {"llc_miss_ratio", 1, 0x37, 0x36},
        {"llc_mpki", 1000, 0x37, 0x08},
        {"branch_miss_ratio", 1, 0x22, 0x21},
        {"branch_mpki", 1000, 0x22, 0x08},
        {"l1d_tlb_miss_ratio", 1, 0x05, 0x25},
        {"l1i_tlb_miss_ratio", 1, 0x02, 0x26},
        {"l2_tlb_miss_ratio", 1, 0x2d, 0x2f},
        {"l1d_tlb_mpki", 1000, 0x05, 0x08},
        {"l1i_tlb_mpki", 1000, 0x02, 0x08},
        {"dtlb_mpki", 1000, 0x34, 0x08},
        {"itlb_mpki", 1000, 0x35, 0x08},
        {"frontend_stall_ratio", 1, 0x23, 0x11},
        {"backend_stall_ratio", 1, 0x24, 0x11},
    };
    double n[64];

    for (unsigned int i = 0; i < 64; i++)
        n[i] = 1000 + i * i;
    for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
        expect(MIDR_N1, ALL_EVENTS, n, ratios[i].metric,
               ratios[i].factor * n[ratios[i].over] / n[ratios[i].under]);

    expect(MIDR_N1, ALL_EVENTS, n, "memory_bytes_per_second", 64 * n[0x37] / 2);
    expect(MIDR_A53, BOARD_EVENTS, n, "memory_bytes_per_second", 64 * (n[0x17] + n[0x18]) / 2);
    expect(MIDR_A53, BOARD_EVENTS, n, "branch_miss_ratio", n[0x10] / n[0x12]);
    expect(MIDR_A53, BOARD_EVENTS, n, "branch_mpki", 1000 * n[0x10] / n[0x08]);
}

TEST(top_down_follows_the_core_and_its_revision)
{
    // What is taken from the front and back end for flushes, as a share of the cycles, with 1% of
    // cycles mispredicting and 2% flushing.
    static const struct {
        uint32_t midr;
        double width, erratum, from_front, from_back;
    } cores[] = {
        {0x411fd401, 8, 0, 0.04, 0},    {0x410fd490, 5, 1, 0.01, 0.03},
        {0x410fd492, 5, 1, 0.01, 0.03}, {0x6d0fd490, 5, 1, 0.01, 0.03},
        {0x410fd493, 5, 0, 0.01, 0.03}, {0x411fd490, 5, 0, 0.01, 0.03},
        {0x410fd4f0, 8, 0, 0.01, 0.03}, {0x410fd8e0, 5, 0, 0.02, 0},
        {0x410fd840, 10, 0, 0.02, 0},   {0x410fd830, 10, 0, 0.02, 0},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cores); i++) {
        double slots = 1000 * cores[i].width, extra = 1000 * cores[i].erratum;
        double front = cores[i].from_front, back = cores[i].from_back;
        const double n[64] = {
            [FLUSH] = 20,
            [0x10] = 10,
            [0x11] = 1000,
            [0x3a] = 900,
            [0x3b] = 1200,
            [0x3d] = 0.4 * slots,
            [0x3e] = 0.2 * slots + extra,
            [0x3f] = 0.6 * slots + extra,
        };

        expect(cores[i].midr, ALL_EVENTS, n, "topdown_frontend_bound_ratio", 0.2 - front);
        expect(cores[i].midr, ALL_EVENTS, n, "topdown_backend_bound_ratio", 0.4 - back);
        expect(cores[i].midr, ALL_EVENTS, n, "topdown_retiring_ratio", 0.3);
        expect(cores[i].midr, ALL_EVENTS, n, "topdown_bad_speculation_ratio", 0.1 + front + back);
    }
}

TEST(top_down_shares_are_clamped)
{
    const double n[64] = {[0x10] = 10, [0x11] = 1000, [0x3d] = 6000};

    expect(MIDR_N2, ALL_EVENTS, n, "topdown_frontend_bound_ratio", 0);
    expect(MIDR_N2, ALL_EVENTS, n, "topdown_backend_bound_ratio", 1);
}

static const char *manual(void)
{
    static char text[1 << 16];
    FILE *file = fopen("docs/metrics.md", "re");

    assert_non_null(file);
    text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
    fclose(file);
    return text;
}

TEST(the_manual_lists_each_group_and_metric)
{
    const char *text = manual();
    char row[512];

    for (size_t i = 0; i < nr_builtin_groups; i++) {
        snprintf(row, sizeof(row), "| `%s` | %s |", builtin_groups[i].name, builtin_groups[i].help);
        assert_contains(text, row);
    }
    for (size_t i = 0; i < nr_builtin_metrics; i++) {
        const struct builtin_metric *metric = &builtin_metrics[i];
        FILE *out = fmemopen(row, sizeof(row), "w");

        fprintf(out, "| `%s` |", metric->name);
        if (metric->group)
            fprintf(out, " `%s` ", metric->group);
        fprintf(out, "%s| %s", metric->group ? "" : " ", metric->help);
        for (size_t j = 0; j < BUILTIN_MAX_CHOICES && metric->choices[j]; j++)
            fprintf(out, "%s `%s`", j ? ", or" : " |", metric->choices[j]);
        fputs(" |", out);
        fclose(out);
        assert_contains(text, row);
    }
}

TEST(the_manual_has_each_cores_top_down_formulas)
{
    static const char *const headings[PIPELINE_COUNT] = {
        [PIPELINE_V1] = "### Neoverse V1",
        [PIPELINE_N2_EARLY] = "### Neoverse N2 before r0p3",
        [PIPELINE_N2] = "### Neoverse N2 from r0p3",
        [PIPELINE_V2] = "### Neoverse V2",
        [PIPELINE_N3] = "### Neoverse N3",
        [PIPELINE_V3] = "### Neoverse V3",
    };
    const char *text = manual();
    char row[512], clamped[512];

    for (enum pipeline pipeline = PIPELINE_V1; pipeline < PIPELINE_COUNT; pipeline++) {
        for (size_t i = 0; i < nr_builtin_metrics; i++) {
            const struct builtin_metric *metric = &builtin_metrics[i];

            if (!metric->by_pipeline)
                continue;
            snprintf(row, sizeof(row), "| `%s` | `", metric->name);
            assert_contains(text, headings[pipeline]);
            const char *section = strstr(text, headings[pipeline]);
            assert_contains(section, row);

            const char *formula = strstr(section, row) + strlen(row);
            snprintf(clamped, sizeof(clamped), "min(1, max(0, %.*s))", (int)strcspn(formula, "`"),
                     formula);
            assert_string_equal(clamped, metric->by_pipeline[pipeline]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ratios_use_the_right_events),
        cmocka_unit_test(top_down_follows_the_core_and_its_revision),
        cmocka_unit_test(top_down_shares_are_clamped),
        cmocka_unit_test(the_manual_lists_each_group_and_metric),
        cmocka_unit_test(the_manual_has_each_cores_top_down_formulas),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
