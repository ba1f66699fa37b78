# The tool writes its own man pages and completions, from the tables that its help comes from.
set(share ${CMAKE_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${share}/man/man1 ${share}/bash-completion/completions
     ${share}/zsh/site-functions ${share}/fish/vendor_completions.d)
add_custom_command(TARGET gpulap POST_BUILD COMMAND gpulap manual ${share})
install(DIRECTORY ${share}/ DESTINATION share)
install(DIRECTORY docs DESTINATION share/doc/gpulap)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/gpulap)
