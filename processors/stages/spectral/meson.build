# Each name is a processor, defined in the file of that name.
families += {
  'spectral': [
    'band_power',
    'fbcca',
    'rms_band_power',
    'spectrogram',
    'spectrum',
    'square_law_band_power',
    'streaming_fbcca',
    'welch',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'canonical.c',
)
