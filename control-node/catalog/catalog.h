/* catalog.h: what the warehouse holds: its objects and their parts, in memory and in one LMDB environment.
 * Sessions read and change it through transaction.h. README.md in this folder argues the design. */
#pragma once
#include "common/base/error.h"

typedef struct Catalog Catalog;
typedef struct Cluster Cluster;

/* Opens the environment in the folder `path`. On first use it makes the folder, and the databases master and dw.
 * NULL on an error. */
Catalog *catalog_open(const char *path, Error *error);

/* Call it once, before any session opens. From then on, parts that nothing names are deleted, beginning with those
 * that a crash left. Whatever needs nodes that are not up yet is tried again later. */
void catalog_start(Catalog *catalog, Cluster *cluster);

/* After every session has closed and the compactor has stopped, and while the cluster is still there. */
void catalog_close(Catalog *catalog);
