# Each name is a processor, defined in the file of that name.
families += {
  'math': [
    'abs',
    'activation',
    'aggregate',
    'anscombe',
    'as_array',
    'binned_aggregate',
    'clip',
    'const_add',
    'const_difference',
    'diff',
    'inverse_anscombe',
    'invert',
    'log',
    'pow',
    'ranged_aggregate',
    'scale',
    'signal_injector',
  ],
}
