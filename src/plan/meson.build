sources = files(
  'channel.cpp',
  'claim.cpp',
  'describe.cpp',
  'hardware.cpp',
  'plan.cpp',
  'pools.cpp',
  'recommend.cpp',
  'remedy_finder.cpp',
  'stage_ledger.cpp',
)
