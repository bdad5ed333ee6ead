include(GNUInstallDirs)

install(TARGETS squall)

# Only scripts/dist.py builds and ships this, so that no other build needs a static C library.
add_executable(launcher EXCLUDE_FROM_ALL src/launcher/launcher.cpp)
target_compile_options(launcher PRIVATE -fPIE -fno-sanitize=all)
target_link_options(launcher PRIVATE -fno-sanitize=all -static-pie -s)

add_custom_command(OUTPUT man/squall.1
                   COMMAND ${CMAKE_COMMAND} -E rm -rf man
                   COMMAND squall help --man man
                   DEPENDS squall)
add_custom_target(man-pages ALL DEPENDS man/squall.1)
install(DIRECTORY ${PROJECT_BINARY_DIR}/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES src/cli/completion/squall.bash DESTINATION ${share}/bash-completion/completions RENAME squall)
install(FILES src/cli/completion/squall.zsh DESTINATION ${share}/zsh/site-functions RENAME _squall)
install(FILES src/cli/completion/squall.fish DESTINATION ${share}/fish/vendor_completions.d)

# Laid out as in the source, so that the manual's links hold. Not under share/doc, which slim
# container images leave out.
install(FILES README.md CHANGELOG.md DESTINATION ${share}/squall)
install(DIRECTORY deploy docs examples schemas DESTINATION ${share}/squall
        REGEX "/(node_modules|__pycache__|\\.squall|\\.venv|\\.env|\\.[a-z]+_cache|debian)$" EXCLUDE)

install(FILES deploy/systemd/squall.service deploy/systemd/squall.socket DESTINATION lib/systemd/system)
# `cmake --install --prefix` chooses the program's path after the build has been configured.
install(CODE "set(bindir [[${CMAKE_INSTALL_BINDIR}]])")
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  get_filename_component(program "${bindir}/squall" ABSOLUTE BASE_DIR "${prefix}")
  string(REPLACE "%" "%%" program "${program}")
  if(program MATCHES " ")
    set(program "\"${program}\"")
  endif()
  set(unit "$ENV{DESTDIR}${prefix}/lib/systemd/system/squall.service")
  file(READ "${unit}" text)
  string(REPLACE "=/usr/local/bin/squall " "=${program} " text "${text}")
  file(WRITE "${unit}" "${text}")
]])
