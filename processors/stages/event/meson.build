# Each name is a processor, defined in the file of that name.
families += {
  'event': [
    'binned_event_aggregator',
    'compare',
    'rate',
    'refractory',
    'threshold_crossing',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'levels.c',
  'peaks.c',
  'spacing.c',
)
