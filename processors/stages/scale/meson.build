# Each name is a processor, defined in the file of that name.
families += {
  'scale': [
    'adaptive_standard_scaler',
    'denormalize',
    'detrend',
    'digitize',
    'ewma',
    'quantize',
  ],
}

# What the processors of this family share.
processor_sources += files('codes.c')
