options_generator = [python, files('../codegen/options.py')]
options_table = files('options.json')
command_tables = files(
  'commands.json', 'options.json', 'engines/llama.cpp.json', 'engines/sglang.json', 'engines/vllm.json',
)

embedded_source = custom_target(
  output: 'embedded_files.cpp',
  depfile: 'embedded_files.d',
  command: [
    python, files('../codegen/embed.py'), '@OUTPUT@', '@DEPFILE@', meson.current_source_dir(),
    'architectures', 'presets', 'engines', 'parsers', 'import', 'logs', 'launch', 'frameworks', 'calibration', 'triton',
    'gguf', 'trainers',
  ],
)

catalog_generator = [python, files('../codegen/catalog.py')]
catalog_tables = files('catalog/accelerators.csv', 'catalog/instances.csv', 'catalog/mig.csv', 'catalog/names.csv')

install_subdir('schemas', install_dir: get_option('datadir') / 'accelplan')

# libcurl is loaded at run time, so no package holds any of it.
linked = []
foreach name, each : found
  if name != 'libcurl'
    folder = each.type_name() == 'internal' ? meson.global_source_root() / 'subprojects' : each.get_variable(
      pkgconfig: 'prefix', cmake: 'PACKAGE_PREFIX_DIR', default_value: '/usr',
    )
    linked += f'@name@=@folder@'
  endif
endforeach
notices = configure_file(
  output: 'THIRD_PARTY_NOTICES',
  command: [python, '-B', files('../codegen/notices.py'), '@OUTPUT@', linked],
  install_dir: get_option('datadir') / 'accelplan',
  install_tag: 'runtime',
)
