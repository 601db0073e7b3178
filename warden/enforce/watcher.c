#include "watcher.h"

const struct watcher *watcher;
