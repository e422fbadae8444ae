shared_module(
  'failing_malloc',
  'failing_malloc.c',
  name_prefix: '',
  dependencies: cc.find_library('dl', required: false),
  override_options: ['b_sanitize=none'],
)
