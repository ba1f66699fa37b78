// A figure whose unit is in another cell of its row, as a person would write it.
#pragma once

#include "base/text.h"

// "unknown" for NaN. The unit is copied as it is, so the text still needs escaping.
struct label format_quantity(double value, const char *unit);
