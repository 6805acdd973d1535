cli_sources = files(
  'call.cpp',
  'help.cpp',
  'hints.cpp',
  'output_file.cpp',
  'progress.cpp',
  'terminal.cpp',
  'commands/calibrate.cpp',
  'commands/catalog.cpp',
  'commands/check.cpp',
  'commands/commands.cpp',
  'commands/hardware.cpp',
  'commands/launch.cpp',
  'commands/mesh.cpp',
  'commands/model.cpp',
  'commands/pack.cpp',
  'commands/place.cpp',
  'commands/plan.cpp',
  'commands/presets.cpp',
  'commands/recommend.cpp',
  'commands/select.cpp',
  'commands/suggest.cpp',
  'commands/tensor.cpp',
  'commands/topology.cpp',
  'commands/triton.cpp',
  'hub/hub.cpp',
  'hub/hub_gguf.cpp',
  'hub/hub_http.cpp',
  'hub/hub_repository.cpp',
  'screens/check.cpp',
  'screens/html.cpp',
  'screens/layout.cpp',
  'screens/ledger.cpp',
  'screens/packing.cpp',
  'screens/plan.cpp',
  'screens/recommendation.cpp',
  'screens/suggestion.cpp',
  'screens/topology.cpp',
  'screens/traffic.cpp',
  'screens/training.cpp',
)

commands_reader = files('../codegen/commands.py')
command_table = custom_target(
  output: 'commands.inc',
  command: [python, '-B', commands_reader, '@OUTPUT@'],
  depend_files: command_tables,
)

# CLI11, fmt and nlohmann_json are slow to compile, so the one file that holds each stays out of the batches.
cli_parsers = static_library(
  'accelplan_cli_parsers', 'arguments.cpp', 'format.cpp', 'json.cpp',
  override_options: ['unity=off'] + lightly_optimized,
  include_directories: public_include,
  dependencies: [json_dep, fmt_dep, found['CLI11']],
)

# Apart, since a command that holds the core itself has them already.
cli_base = static_library('accelplan_cli_base', '../src/base/figures.cpp', '../src/base/replace_file.cpp')

# Headers only: libcurl is loaded when a model comes from the Hub, so that other commands start without it.
curl_dep = found['libcurl'].partial_dependency(compile_args: true, includes: true)

accelplan_cli = executable(
  'accelplan', 'main.cpp', cli_sources, command_table, html_page,
  link_with: [cli_parsers, cli_base],
  link_args: drop_unused_code,
  dependencies: [accelplan_dep, fmt_dep, curl_dep, system_deps],
  override_options: lightly_optimized,
  install: not get_option('python'),  # The Python package has its own.
  install_rpath: (is_mac ? '@loader_path' : '$ORIGIN') / import('fs').relative_to(
    get_option('prefix') / get_option('libdir'), get_option('prefix') / get_option('bindir'),
  ),
)

if not get_option('python')
  custom_target(
    input: 'accelplan.1.in',
    output: 'accelplan.1',
    command: [python, '-B', files('../codegen/man.py'), '@INPUT@', '@OUTPUT@', meson.project_version()],
    depend_files: commands_reader + command_tables,
    install: true,
    install_dir: get_option('mandir') / 'man1',
    install_tag: 'man',
  )
endif

# The program lists the presets and the hardware that these offer, so a cross build has none.
if not meson.is_cross_build() and not get_option('python')
  shared_data = get_option('datadir')
  custom_target(
    output: ['accelplan.bash', '_accelplan', 'accelplan.fish'],
    command: [python, '-B', files('../codegen/completion.py'), accelplan_cli, '@OUTPUT@'],
    depend_files: commands_reader + command_tables,
    install: true,
    install_dir: [
      shared_data / 'bash-completion/completions',
      shared_data / 'zsh/site-functions',
      shared_data / 'fish/vendor_completions.d',
    ],
    install_tag: 'completion',
  )
endif
