# Each name is a processor, defined in the file of that name.
families += {
  'spectral': [
  ],
}

# What the processors of this family share.
processor_sources += files()
