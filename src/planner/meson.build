sources = files(
  'claim.cpp',
  'disaggregate.cpp',
  'generator.cpp',
  'offload_remedies.cpp',
  'pack.cpp',
  'planner.cpp',
  'recommend.cpp',
  'remedy_finder.cpp',
  'serving_remedies.cpp',
  'suggest.cpp',
  'training_remedies.cpp',
)
