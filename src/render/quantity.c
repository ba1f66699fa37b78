#include "render/quantity.h"

#include "base/util.h"

#include <math.h>

struct label format_quantity(double value, const char *unit) {
    struct label label = {"unknown"};
    if (isnan(value))
        return label;
    if (same_text(unit, "ns"))
        return format_ns(value);
    if (same_text(unit, "GB/s"))
        return format_rate(value * 1e9, "B/s");
    if (same_text(unit, "1/s"))
        return format_rate(value, "/s");
    int decimals = fabs(value) < 99.95 && !same_text(unit, "entries");
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, unit);
    return label;
}
