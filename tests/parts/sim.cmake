# A file of tests/kernels as a cubin, in a library that defines NAME_cubin.
function(cubin_library name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${name}.cu)
  set(cubin ${GENERATED}/${name}.cubin)
  add_custom_command(OUTPUT ${cubin} DEPENDS ${source}
    COMMAND ${NVCC} -cubin -arch=sm_90 -lineinfo -o ${cubin} ${source})
  embed_file(embedded ${name}_cubin ${cubin})
  add_library(${name} STATIC ${embedded})
endfunction()

cubin_library(access_patterns)
cubin_library(checked)
target_link_libraries(test_explain access_patterns)
target_link_libraries(test_basic_blocks checked)

# The simulated device. It is no code under test, and switches stacks, so it has no sanitizers.
enable_language(CXX)
file(GLOB sim_sources CONFIGURE_DEPENDS sim/*.cpp)
add_library(sim SHARED ${sim_sources})
target_include_directories(sim BEFORE PRIVATE sim/shim .)
target_include_directories(sim SYSTEM PRIVATE ${SANITIZER_INCLUDE})
target_compile_options(sim PRIVATE -std=c++17 -O1 -fno-sanitize=all -fcf-protection=none
                       -fno-strict-aliasing -Wno-unused-parameter -Wno-unknown-pragmas)
set_source_files_properties(sim/user_kernels.cpp PROPERTIES COMPILE_OPTIONS
                            "-fsanitize=thread;--param=tsan-instrument-func-entry-exit=0")
set_target_properties(sim PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LINK_OPTIONS "-Wl,-Bsymbolic"
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim)

# A program that runs on whichever driver the loader finds: that one, or a GPU's.
add_executable(launcher sim/launcher.c)
target_link_libraries(launcher checked injected_core)
set_target_properties(launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs)

# The sanitized build counts the lines of the checker and of tune that tests run: see line_coverage.py.
add_library(hooks OBJECT sim/hooks.c)
target_link_libraries(hooks core)
if(GPULAP_SANITIZE)
  file(GLOB counted CONFIGURE_DEPENDS ../src/verify/*.c ../src/watch/*.c ../src/session/tune/*.c)
  set_source_files_properties(${counted} DIRECTORY ${CMAKE_SOURCE_DIR}
                              PROPERTIES COMPILE_OPTIONS --coverage)
  target_link_libraries(core gcov)
  target_sources(gpulap PRIVATE $<TARGET_OBJECTS:hooks>)
  target_link_options(gpulap PRIVATE -Wl,--wrap=session_work,--wrap=checker_judge
                      -Wl,--wrap=count_report_clear)
endif()
