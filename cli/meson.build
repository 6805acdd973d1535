cli_sources = files(
  'call.cpp',
  'catalog_source.cpp',
  'commands.cpp',
  'hardware.cpp',
  'html.cpp',
  'hub.cpp',
  'hub_http.cpp',
  'hub_repository.cpp',
  'launch.cpp',
  'mesh.cpp',
  'select.cpp',
  'model.cpp',
  'model_source.cpp',
  'output_file.cpp',
  'plan.cpp',
  'plan_screen.cpp',
  'presets.cpp',
  'catalog.cpp',
  'tensor.cpp',
  'place.cpp',
  'recommend.cpp',
  'terminal.cpp',
  'topology.cpp',
  'topology_drawing.cpp',
  'training_screen.cpp',
  'triton.cpp',
  'visibility.cpp',
)

option_flags = custom_target(
  input: options_table,
  output: 'option_flags.inc',
  command: [options_generator, 'flags', '@INPUT@', '@OUTPUT@'],
)

html_page = custom_target(
  input: files(
    'page/page.html',
    'page/page.css',
    'page/elements.js',
    'page/chart.js',
    'page/ledger.js',
    'page/mesh.js',
    'page/plan.js',
    'page/recommendation.js',
  ),
  output: 'page.inc',
  command: [python, '-B', files('../codegen/page.py'), '@OUTPUT@', '@INPUT@'],
)

# CLI11, fmt and nlohmann_json are slow to compile, so the one file that holds each stays out of the batches.
cli_parsers = static_library(
  'accelplan_cli_parsers', 'arguments.cpp', 'format.cpp', 'json.cpp',
  override_options: ['unity=off'] + lightly_optimized,
  include_directories: public_include,
  dependencies: [json_dep, fmt_dep, found['CLI11']],
)

# Apart, since a command that holds the core itself has it already.
cli_replace_file = static_library('accelplan_cli_replace_file', '../src/base/replace_file.cpp')

# Headers only: libcurl is loaded when a model comes from the Hub, so that other commands start without it.
curl_dep = found['libcurl'].partial_dependency(compile_args: true, includes: true)

accelplan_cli = executable(
  'accelplan', 'main.cpp', cli_sources, option_flags, html_page,
  link_with: [cli_parsers, cli_replace_file],
  link_args: '-Wl,--gc-sections',
  dependencies: [accelplan_dep, fmt_dep, curl_dep, system_deps],
  override_options: lightly_optimized,
  install: not get_option('python'),  # The Python package has its own.
  install_rpath: '$ORIGIN' / import('fs').relative_to(
    get_option('prefix') / get_option('libdir'), get_option('prefix') / get_option('bindir'),
  ),
)

# These are written from the program's own help, so a cross build has none.
if not meson.is_cross_build() and not get_option('python')
  help_reader = files('../codegen/commands.py')
  custom_target(
    input: 'accelplan.1.in',
    output: 'accelplan.1',
    command: [python, '-B', files('../codegen/man.py'), '@INPUT@', '@OUTPUT@', accelplan_cli],
    depend_files: help_reader,
    install: true,
    install_dir: get_option('mandir') / 'man1',
    install_tag: 'man',
  )
  shared_data = get_option('datadir')
  custom_target(
    output: ['accelplan.bash', '_accelplan', 'accelplan.fish'],
    command: [python, '-B', files('../codegen/completion.py'), accelplan_cli, '@OUTPUT@'],
    depend_files: help_reader,
    install: true,
    install_dir: [
      shared_data / 'bash-completion/completions',
      shared_data / 'zsh/site-functions',
      shared_data / 'fish/vendor_completions.d',
    ],
    install_tag: 'completion',
  )
endif
