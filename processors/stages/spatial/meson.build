# Each name is a processor, defined in the file of that name.
families += {
  'spatial': [
    'affine_transform',
    'common_rereference',
    'coordinate_spaces',
    'linear_transform',
    'rereference',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'channels.c',
)
