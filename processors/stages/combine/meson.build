# Each name is a processor, defined in the file of that name.
families += {
  'combine': [
    'add',
    'align_along_axis',
    'concat',
    'difference',
    'merge',
    'resample',
    'resample_concat',
    'rolling_scaler',
    'sampler',
  ],
}

# What the processors of this family share.
processor_sources += files('joined_axis.c', 'sum.c')
