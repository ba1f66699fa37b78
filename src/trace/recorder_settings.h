// The environment variables by which `gpulap trace` steers the recorder.
#pragma once

#define SETTING_SPOOL "GPULAP_SPOOL"     // the folder to write in
#define SETTING_SERVER "GPULAP_SERVER"   // KEY:KEY:USER:SOCKET, in hexadecimal: see spool_server.h
#define SETTING_API "GPULAP_API"         // "all", "none" or "usual"
#define SETTING_STACKS "GPULAP_STACKS"   // "auto", "python", "native" or "none"
#define SETTING_GRAPHS "GPULAP_GRAPHS"   // "nodes", "sampled" or "whole"
#define SETTING_FOLDER "GPULAP_FOLDER"   // from which source files are shown
#define SETTING_OPEN_NS "GPULAP_OPEN_NS" // the window to record, on the monotonic clock
#define SETTING_LENGTH_NS "GPULAP_LENGTH_NS"
#define SETTING_TRIGGER "GPULAP_TRIGGER" // "cudaProfilerApi" or "nvtx" opens the window instead
#define SETTING_RANGE "GPULAP_RANGE"     // for "nvtx": a name, or a domain and a name as D:N

// The pure getters that `--api usual` leaves out, each with its twin in the driver. Frameworks call
// several for each launch.
#define MUTED_CALLS                                                                                \
    "cudaGetDevice cudaGetLastError cudaPeekAtLastError cudaDeviceGetAttribute "                   \
    "cudaStreamIsCapturing cudaStreamGetCaptureInfo cuCtxGetCurrent cuCtxGetDevice "               \
    "cuDeviceGetAttribute cuStreamIsCapturing cuStreamGetCaptureInfo cuDevicePrimaryCtxGetState "  \
    "cuGetProcAddress cuKernelGetAttribute cuKernelGetName cuPointerGetAttribute"
