// How `metrics --list` and `metrics --explain` are shown.
#ifndef KERNHONE_REPORT_METRICS_CATALOG_H
#define KERNHONE_REPORT_METRICS_CATALOG_H

#include "report/views.h"

extern const struct view metrics_catalog_view;

#endif
