sources = files(
  'idle_options.cpp',
  'json.cpp',
  'plan.cpp',
  'report.cpp',
  'request.cpp',
)
