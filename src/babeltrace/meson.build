plugin_sources = files(
  'classes.c',
  'component.c',
  'emitter.c',
  'feed.c',
  'fields.c',
  'filter.c',
  'iterator.c',
  'live.c',
  'plugin.c',
  'queue.c',
  'replayer.c',
  'sink.c',
)
