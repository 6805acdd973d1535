sources = files(
  'channel.cpp',
  'claim.cpp',
  'describe.cpp',
  'hardware.cpp',
  'plan.cpp',
  'recommend.cpp',
  'remedy_finder.cpp',
  'sharding.cpp',
  'stage_ledger.cpp',
)
