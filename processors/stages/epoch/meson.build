# Each name is a processor, defined in the file of that name.
families += {
  'epoch': [
    'average',
    'epochs',
    'find_triggers',
  ],
}

# What the processors of this family share.
processor_sources += files(
  'label_queue.c',
)
