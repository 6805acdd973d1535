sources = files(
  'activations.cpp',
  'buffers.cpp',
  'holding.cpp',
  'job.cpp',
  'memory.cpp',
  'memory_assumptions.cpp',
  'moments.cpp',
  'stage_contents.cpp',
  'state.cpp',
)
