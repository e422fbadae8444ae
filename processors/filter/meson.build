# Each name is a processor, defined in the file of that name.
families += {
  'filter': [
    'butterworth_filter',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'cascade.c',
  'common.c',
)
