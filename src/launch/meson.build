sources = files(
  'process.cpp',
  'serving.cpp',
)
