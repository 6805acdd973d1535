sources = files(
  'config.cpp',
  'formula.cpp',
)
