# Each name is a processor, defined in the file of that name.
families += {
  'shape': [
    'downsample',
    'extract_axis_data',
    'flatten',
    'modify_axis',
    'slicer',
    'transpose',
    'window',
  ],
}

# What the processors of this family share.
processor_sources += files('gather.c', 'selection.c')
