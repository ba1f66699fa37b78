// The names of a spool's files. A process's is PID-TIME and one of the endings.
#pragma once

#define RECORDER_LIBRARY "libgpulap-recorder.so" // which writes them
#define SPOOL_RUN_FILE "run"
#define SPOOL_PROCESS_ENDING ".process"
// Renaming needs no room on the disk, so this is how a process says that it could not write.
#define SPOOL_FULL_ENDING ".full"
