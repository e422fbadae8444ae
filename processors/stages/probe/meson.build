# Each name is a processor, defined in the file of that name.
families += {
  'probe': [
    'detect_peaks',
    'phase_shift',
    'place_channels',
    'repair_channels',
    'snippets',
    'spatial_highpass',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'diagnosis.c',
)
