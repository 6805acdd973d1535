sources = files('options.cpp')

generated_headers += custom_target(
  input: options_table,
  output: 'table.hpp',
  command: [options_generator, '@INPUT@', '@OUTPUT@'],
)
generated_headers += custom_target(
  input: options_table,
  output: 'known_options.hpp',
  command: [python, '-B', files('../../codegen/known_options.py'), '@INPUT@', '@OUTPUT@'],
)
