server_sources += files('log.c', 'metrics.c', 'page.c', 'process.c', 'status_page.c')
