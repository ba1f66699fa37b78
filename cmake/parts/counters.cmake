# CUPTI's cupti_profiler_host.h is plain C but for an #include <string> that it does not use.
file(CONFIGURE OUTPUT ${GENERATED}/cupti_as_c/string CONTENT "")
target_include_directories(core PRIVATE ${GENERATED}/cupti_as_c)

# The Range Profiler came with CUDA 12.6. With older headers, explain counts only by instruction.
if(NOT EXISTS ${CUPTI_INCLUDE}/cupti_range_profiler.h)
  set_source_files_properties(src/counters/catalogue.c src/counters/range.c PROPERTIES
    HEADER_FILE_ONLY ON)
  target_compile_definitions(core PRIVATE WITHOUT_RANGE_PROFILER)
endif()
