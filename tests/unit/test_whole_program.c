// The list for a program whose kernels are a library's, from explanations that are made up.
#include "unit.h"

#include "base/containers.h"
#include "explain/libraries.h"
#include "explain/whole_program.h"
#include "table/findings.h"

static const char *library_named(const char *name) {
    const char *library = library_of(&(struct entry){.name = (char *)name});
    return library ? library : "none";
}

TEST(libraries_are_known_by_their_kernels_names) {
    assert_string_equal(library_named("void at::native::reduce_kernel<128, 4>(int)"), "PyTorch");
    assert_string_equal(library_named("nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT"), "cuBLAS");
    assert_string_equal(library_named("sm90_xmma_fprop_implicit_gemm_bf16bf16"), "cuDNN");
    assert_string_equal(library_named("void cell<float, (cudnnRNNMode_t)2>(int)"), "cuDNN");
    assert_string_equal(library_named("void my::format::gemm<cutlass::half_t>(float*)"), "none");
}

static void add_explanation(struct result *result, const char *cause, double of_peak) {
    struct cell cells[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < explanations_spec.column_count; i++) {
        const char *key = explanations_spec.columns[i].key;
        if (same_text(key, "cause"))
            cells[i] = text_cell(cause);
        else if (same_text(key, "precision"))
            cells[i] = text_cell("fp32");
        else if (same_text(key, "arithmetic_of_peak"))
            cells[i] = real_cell(of_peak);
    }
    table_add_row(result_table(result, &explanations_spec), cells);
}

TEST(a_librarys_kernels_get_only_advice_that_their_caller_can_take) {
    static const struct {
        char *name;
        double total_ns, alike_share, of_peak;
        const char *cause;
        int percent; // that the cause's fix saves
    } kernels[] = {
        {"ampere_sgemm_128x64_nn", 400e3, 1, 0.7, "bank-conflict", 50},
        {"sm80_xmma_gemm_f32f32", 200e3, 1, 0.6, "arithmetic", 0},
        {"at::native::copy", 200e3, 0.5, 0, "uncoalesced", 40},
        {"at::native::step", 100e3, 0.5, 0, "small-grid", 60},
        {"at::native::gelu", 100e3, 1, 0.05, "dram", 0},
    };
    struct entry entries[COUNT_OF(kernels)];
    AUTO_ARRAY struct entry_time *times = NULL;
    AUTO_RESULT struct result result = {0};
    struct table *findings = result_table(&result, &findings_spec);
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        entries[i] = (struct entry){.name = kernels[i].name,
                                    .use = {10, kernels[i].total_ns, kernels[i].alike_share}};
        arrput(times, ((struct entry_time){.entry = i, .kernel = kernels[i].name}));
        add_explanation(&result, kernels[i].cause, kernels[i].of_peak);
        if (kernels[i].percent)
            findings_add_row(findings,
                             &(struct finding){kernels[i].cause, kernels[i].name, "Pad.",
                                               .saving_ns = kernels[i].percent, .whole_ns = 100});
    }

    findings_add_row(findings, &(struct finding){"shared-uninitialised", kernels[0].name, "Fill.",
                                                 .saving_ns = COST_UNKNOWN});

    struct subject subject = {.entries = entries, .kernels_ns = 1e6};
    whole_program_rank(&subject, times, &(struct whole_program_options){.budget_ns = -1}, &result);

    // A fault of the code holds for all launches, and one of the grid only for those alike.
    const char *rules[] = {"no-tensor-cores", "uncoalesced", "small-grid"};
    const int savings_ns[] = {300000, 80000, 30000};
    assert_int_equal(findings->row_count, COUNT_OF(rules));
    for (size_t row = 0; row < COUNT_OF(rules); row++) {
        assert_string_equal(table_text(findings, row, "rule"), rules[row]);
        assert_int_equal((int)table_number(findings, row, "saving_ns"), savings_ns[row]);
        assert_null(strstr(table_text(findings, row, "message"), "Pad."));
    }
    const struct table *summary = result_find(&result, "summary");
    assert_non_null(strstr(table_text(summary, summary->row_count - 1, "message"),
                           "gelu, of PyTorch, is limited by the bytes"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_are_known_by_their_kernels_names),
        cmocka_unit_test(a_librarys_kernels_get_only_advice_that_their_caller_can_take),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
