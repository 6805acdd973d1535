sources = files(
  'accelerator.cpp',
  'built_in.cpp',
  'catalog.cpp',
)
