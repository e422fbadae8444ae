# Each name is a processor, defined in the file of that name.
families += {'formula': ['divide', 'expr', 'multiply', 'softmax']}

# A formula passes through these in this order.
processor_sources += files(
  'syntax.c',
  'functions.c',
  'compiler.c',
  'program.c',
  'formula.c',
  'formula_run.c',
  'tiles.c',
)
