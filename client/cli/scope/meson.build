# The scope: axdsp watch, and its page.
scope_page = files(
  'page/bands.js',
  'page/bars.js',
  'page/controls.js',
  'page/dom.js',
  'page/feed.js',
  'page/graph.js',
  'page/history.js',
  'page/index.html',
  'page/link.js',
  'page/main.js',
  'page/margins.js',
  'page/marks.js',
  'page/numbers.js',
  'page/overlay.js',
  'page/path.js',
  'page/plan.js',
  'page/plot.js',
  'page/scene.js',
  'page/scope.css',
  'page/signal.js',
  'page/survey.js',
  'page/theme.js',
  'page/traces.js',
)
cli_sources += files('demo_rig.c', 'happenings.c', 'scope.c', 'tab.c', 'website.c')
cli_sources += custom_target(
  input: scope_page,
  output: 'page_files.c',
  command: [find_program('python3'), files('embed_page.py'), '@OUTPUT@', '@INPUT@'],
)
