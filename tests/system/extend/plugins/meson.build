# Each plug-in's name, with its source and what it is compiled with.
foreach name, recipe : {
  'peak_hold': ['../../../../examples/plugins/c/peak_hold.c'],
  'assorted': ['assorted.c'],
  'assorted_later': ['assorted.c', '-DVERSION="2.1"'],
  'faulty': ['faulty.c'],
  'hides_state': ['faulty.c', '-DPRESET="static"'],
  'other_major': ['faulty.c', '-DMAJOR=2'],
  'earlier_minor': ['faulty.c', '-DMINOR=0'],
  'later_minor': ['faulty.c', '-DMINOR=99'],
  'no_entry': ['faulty.c', '-DIS_MISNAMED'],
  'named_as_built_in': ['faulty.c', '-DNAME="ewma"'],
  'named_as_peak_hold': ['faulty.c', '-DNAME="peak_hold"'],
  'badly_named': ['faulty.c', '-DNAME="a b"'],
  'bad_default': ['faulty.c', '-DPRESET="[1,"'],
}
  shared_module(
    name,
    recipe[0],
    name_prefix: '',
    c_args: recipe.get(1, []),
    include_directories: include_directories('../../../../processors/api'),
    dependencies: math_dep,
  )
endforeach
