# The library that copies a launch out of a running program.
file(GLOB capture_sources CONFIGURE_DEPENDS src/inject/capture*.c)
add_library(gpulap-capture MODULE ${capture_sources})
target_link_libraries(gpulap-capture core)
target_link_options(gpulap-capture PRIVATE -Wl,--exclude-libs,ALL -Wl,-z,nodelete)
set_target_properties(gpulap-capture PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/gpulap)
install(TARGETS gpulap-capture LIBRARY DESTINATION lib/gpulap)
