# A wheel holds the whole install inside its Python package. The command also goes straight into
# the environment's bin folder, with its libraries, since a Python launcher would double its
# start-up time and change the traced program's environment.
if(SKBUILD)
  install(TARGETS gpulap RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(DIRECTORY ${CMAKE_BINARY_DIR}/lib/gpulap DESTINATION ${SKBUILD_DATA_DIR}/lib)
  install(DIRECTORY ${CMAKE_BINARY_DIR}/share DESTINATION ${SKBUILD_DATA_DIR})
endif()
