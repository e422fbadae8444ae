processor_sources += files()
