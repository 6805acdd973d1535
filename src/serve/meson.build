sources = files(
  'cache.cpp',
  'describe.cpp',
  'ledger.cpp',
  'overheads.cpp',
  'plan.cpp',
  'remedies.cpp',
  'search.cpp',
  'sharding.cpp',
  'speed.cpp',
  'stages.cpp',
)
