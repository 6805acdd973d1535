sources = files(
  'job.cpp',
)
