# Each fuzz/NAME.c becomes the program fuzz/NAME. scripts/fuzz.sh builds them on libFuzzer.
option(GPULAP_LIBFUZZER "Link the fuzz targets with libFuzzer, which needs Clang" OFF)
if(GPULAP_LIBFUZZER)
  # stb_ds ends a struct with a short array that it indexes past, which only Clang objects to.
  set_source_files_properties(${CMAKE_SOURCE_DIR}/src/base/containers.c TARGET_DIRECTORY core
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=bounds)
endif()
add_library(mutator OBJECT fuzz/support/mutator.c)
file(GLOB targets CONFIGURE_DEPENDS fuzz/*.c)
foreach(source ${targets} fuzz/support/unpack_trace.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name}
                                                RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fuzz)
  if(source IN_LIST targets AND GPULAP_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  elseif(source IN_LIST targets)
    target_link_libraries(fuzz_${name} mutator)
  endif()
  target_link_libraries(fuzz_${name} core ${THIRD_PARTY})
endforeach()
