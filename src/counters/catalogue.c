#include "counters/catalogue.h"

#include "base/containers.h"
#include "base/string_builder.h"
#include "counters/nvprof_names.h"
#include "counters/profiler.h"
#include "table/specs.h"

#include <cupti_profiler_host.h>

enum { MAX_SUGGESTIONS = 6 };

static const char *const usual_suffixes[CUPTI_METRIC_TYPE__COUNT] = {
    [CUPTI_METRIC_TYPE_COUNTER] = ".sum",
    [CUPTI_METRIC_TYPE_RATIO] = ".ratio",
    [CUPTI_METRIC_TYPE_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

static int unknown_chip(const char *chip) {
    CUPTI_BLOCK(CUpti_Profiler_Host_GetSupportedChips_Params, chips);
    TRY_COUNTERS(cuptiProfilerHostGetSupportedChips, &chips);

    AUTO_STRING_LIST struct string_list known = {.separator = " "};
    for (size_t i = 0; i < chips.numChips; i++)
        string_list_add(&known, chips.ppChipNames[i]);
    return fail(STATUS_INPUT,
                "CUPTI has no metrics for a chip named '%s'; a newer CUPTI may have. This one "
                "knows: %s",
                chip, string_list_text(&known));
}

int catalogue_open(struct catalogue *catalogue, const char *chip) {
    CUPTI_BLOCK_UP_TO(pHostObject, CUpti_Profiler_Host_Initialize_Params, start, .pChipName = chip);
    CUptiResult result = CUPTI(cuptiProfilerHostInitialize, &start);
    if (result && cupti_symbol("cuptiProfilerHostInitialize"))
        return unknown_chip(chip);
    catalogue->host = start.pHostObject;
    return counters_check(result, "cuptiProfilerHostInitialize");
}

void catalogue_close(struct catalogue *catalogue) {
    CUPTI_BLOCK(CUpti_Profiler_Host_Deinitialize_Params, end, .pHostObject = catalogue->host);
    if (catalogue->host)
        CUPTI(cuptiProfilerHostDeinitialize, &end);
    catalogue->host = NULL;
}

typedef CUpti_Profiler_Host_GetMetricProperties_Params metric_properties;

static bool describe_exactly(const struct catalogue *catalogue, const char *name,
                             metric_properties *found) {
    CUPTI_BLOCK_UP_TO(metricType, CUpti_Profiler_Host_GetMetricProperties_Params, asked,
                      .pHostObject = catalogue->host, .pMetricName = name);
    bool known = CUPTI(cuptiProfilerHostGetMetricProperties, &asked) == CUPTI_SUCCESS;
    *found = asked;
    return known && asked.metricType < CUPTI_METRIC_TYPE__COUNT;
}

// The CUPTI of CUDA 12 knows a metric only with a suffix, and that depends on its type.
static bool describe(const struct catalogue *catalogue, const char *base,
                     metric_properties *found) {
    bool known = describe_exactly(catalogue, base, found);
    for (int type = 0; !known && type < CUPTI_METRIC_TYPE__COUNT; type++) {
        AUTO_FREE char *full = concat(base, usual_suffixes[type], NULL);
        known = describe_exactly(catalogue, full, found);
    }
    found->pMetricName = base;
    return known;
}

// A metric's name without its suffix, as this chip has it; NULL if it has none. The caller frees
// it.
static char *find_base(const struct catalogue *catalogue, const char *name,
                       metric_properties *found) {
    char *base = copy_until(name, ". ");
    // GeForce cards from Blackwell on have dram__bytes_op_read for dram__bytes_read.
    const char *operation = strrchr(base, '_');
    if (!describe(catalogue, base, found) && starts_with(base, "dram__")) {
        AUTO_FREE char *usual = base;
        base = xasprintf("%.*s_op%s", (int)(operation - usual), usual, operation);
    }
    if (describe(catalogue, base, found))
        return base;

    free(base);
    return NULL;
}

static bool has_first_term(const struct catalogue *catalogue, const struct nvprof_name *old) {
    metric_properties found;
    AUTO_FREE char *base = find_base(catalogue, old->terms, &found);
    return base;
}

// The first row of that name that suits the chip, or else the last. NULL if there is none.
static const struct nvprof_name *find_nvprof_name(const struct catalogue *catalogue,
                                                  const char *name) {
    const struct nvprof_name *found = NULL;
    for (size_t i = 0; i < nvprof_name_count; i++) {
        if (!same_text(nvprof_names[i].name, name))
            continue;
        found = &nvprof_names[i];
        if (has_first_term(catalogue, found))
            break;
    }
    return found;
}

// Adds the row if each of the words is in the name or the description.
static void list_name(struct table *table, const char *name, const char *unit,
                      const char *description, char *const *words) {
    for (; *words; words++)
        if (!strcasestr(name, *words) && !strcasestr(description, *words))
            return;
    table_add_row(table, (struct cell[]){text_cell(name), text_cell(*unit ? unit : NULL),
                                         text_cell(description)});
}

int catalogue_list(const struct catalogue *catalogue, char *const *words, struct result *result) {
    struct table *table = result_table(result, &metric_names_spec);
    for (const struct nvprof_name *old = nvprof_names; old < nvprof_names + nvprof_name_count;
         old++)
        if (has_first_term(catalogue, old) && find_nvprof_name(catalogue, old->name) == old)
            list_name(table, old->name, old->unit, old->description, words);

    for (int type = 0; type < CUPTI_METRIC_TYPE__COUNT; type++) {
        CUPTI_BLOCK(CUpti_Profiler_Host_GetBaseMetrics_Params, all, .pHostObject = catalogue->host,
                    .metricType = type);
        TRY_COUNTERS(cuptiProfilerHostGetBaseMetrics, &all);
        metric_properties found;
        // Those with a dot in their names are for sampling, and cannot be read for a kernel.
        for (const char **name = all.ppMetricNames; name < all.ppMetricNames + all.numMetrics;
             name++)
            if (!strchr(*name, '.') && describe(catalogue, *name, &found))
                list_name(table, *name, found.pDimUnit ? found.pDimUnit : "",
                          found.pDescription ? found.pDescription : "", words);
    }
    return STATUS_OK;
}

// Suggests the metrics that match all of the name's words. If there are none, it drops words from
// the end until there are some.
static int unknown_name(const struct catalogue *catalogue, const char *name) {
    AUTO_FREE char *copy = copy_until(name, ".");
    AUTO_ARRAY char **words = NULL;
    for (char *rest = copy, *word; (word = strtok_r(rest, "_ ", &rest));)
        arrput(words, word);

    AUTO_STRING struct string_builder similar = {0};
    for (size_t count = MIN(arrlenu(words), MAX_SUGGESTIONS); count && !similar.length; count--) {
        AUTO_RESULT struct result found = {0};
        arrsetlen(words, count);
        arrput(words, NULL);
        TRY(catalogue_list(catalogue, words, &found));
        for (size_t row = 0; row < MIN(found.tables[0].row_count, MAX_SUGGESTIONS); row++)
            string_add(&similar, "\n  %s", table_text(found.tables, row, "metric"));
    }

    return fail(STATUS_INPUT,
                "this GPU has no metric '%s'; `gpulap explain --list-metrics WORD` searches "
                "them%s%s",
                name, similar.length ? ". Some like it:" : "", string_text(&similar));
}

static void set_unit(struct metric_formula *formula, const char *base_unit, const char *suffix) {
    const char *unit = base_unit ? base_unit : "", *per = "";
    if (strstr(suffix, ".pct"))
        unit = "percent";
    else if (strstr(suffix, ".per_second"))
        per = "/second";
    else if (strstr(suffix, ".per_cycle"))
        per = "/cycle";
    snprintf(formula->unit, sizeof formula->unit, "%s%s", unit, per);
}

static int check_suffix(const struct catalogue *catalogue, const metric_properties *base,
                        const char *suffix) {
    // Here too, the CUPTI of CUDA 12 wants a name with a suffix.
    AUTO_FREE char *usual = concat(base->pMetricName, usual_suffixes[base->metricType], NULL);
    CUPTI_BLOCK(CUpti_Profiler_Host_GetSubMetrics_Params, all, .pHostObject = catalogue->host,
                .metricType = base->metricType, .pMetricName = usual);
    TRY_COUNTERS(cuptiProfilerHostGetSubMetrics, &all);

    AUTO_STRING struct string_builder known = {0};
    for (size_t i = 0; i < all.numOfSubmetrics; i++) {
        if (same_text(all.ppSubMetrics[i], suffix))
            return STATUS_OK;
        string_add(&known, " %s", all.ppSubMetrics[i]);
    }
    return fail(STATUS_INPUT, "%s has no suffix '%s'. It has:%s", base->pMetricName, suffix,
                string_text(&known));
}

// Gives the full name, which the caller frees, and sets the formula's unit.
static int complete(const struct catalogue *catalogue, const char *name, char **full,
                    struct metric_formula *formula) {
    metric_properties found;
    AUTO_FREE char *given = copy_until(name, "."), *base = find_base(catalogue, name, &found);
    if (!base)
        return unknown_name(catalogue, given);

    const char *suffix = name + strlen(given);
    if (!*suffix)
        suffix = usual_suffixes[found.metricType];
    TRY(check_suffix(catalogue, &found, suffix));

    *full = concat(base, suffix, NULL);
    set_unit(formula, found.pDimUnit, suffix);
    return STATUS_OK;
}

static int add_terms(const struct catalogue *catalogue, const char *terms,
                     struct metric_formula *formula) {
    AUTO_FREE char *copy = xstrdup(terms);
    for (char *rest = copy, *term, *full; (term = strtok_r(rest, " ", &rest));) {
        TRY(complete(catalogue, term, &full, formula));
        arrput(formula->terms, full);
    }
    return STATUS_OK;
}

static int resolve_nvprof_name(const struct catalogue *catalogue, const struct nvprof_name *old,
                               struct metric_formula *formula) {
    if (add_terms(catalogue, old->terms, formula) ||
        (old->divisor && complete(catalogue, old->divisor, &formula->divisor, formula)))
        return fail(STATUS_INPUT, "%s cannot be read: %s", old->name, failure_message());

    if (old->scale)
        formula->scale = old->scale;
    snprintf(formula->unit, sizeof formula->unit, "%s", old->unit);
    return STATUS_OK;
}

int catalogue_resolve(const struct catalogue *catalogue, const char *name,
                      struct metric_formula *formula) {
    *formula = (struct metric_formula){.scale = 1};
    const struct nvprof_name *old = find_nvprof_name(catalogue, name);
    if (old)
        return resolve_nvprof_name(catalogue, old, formula);
    return add_terms(catalogue, name, formula);
}

bool catalogue_find(const struct catalogue *catalogue, const char *name,
                    struct metric_formula *formula) {
    metric_properties found;
    AUTO_FREE char *base = find_base(catalogue, name, &found);
    return base && catalogue_resolve(catalogue, name, formula) == STATUS_OK;
}
