sources = files(
  'memory.cpp',
)
