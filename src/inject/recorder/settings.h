// The values of trace/recorder_settings.h. They come from the environment, unless the program has
// loaded the recorder itself and brought its own.
#pragma once

// The empty text if it is not set.
const char *setting(const char *name);

// From now on they come from this list of NAME=VALUE, which ends with NULL, and must last.
void settings_replace(const char *const *list);
