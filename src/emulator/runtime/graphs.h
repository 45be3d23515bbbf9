// Graphs of work. An executable graph is a clone that has been put in order. Graphs and nodes are
// the program's handles, so every function checks those that it is given.
#ifndef KERNHONE_EMULATOR_RUNTIME_GRAPHS_H
#define KERNHONE_EMULATOR_RUNTIME_GRAPHS_H

#include "base/array.h"
#include "emulator/runtime/work.h"

typedef ARRAY(struct node *) node_list;

struct node {
    struct graph *graph;
    size_t index;        // in the graph's nodes
    uint64_t id, origin; // `origin` is the id of the node that this was cloned from
    struct work work;
    node_list dependencies;
    bool disabled;
};

enum graph_form { GRAPH_EDITABLE = 1, GRAPH_EXECUTABLE = 2, GRAPH_ANY = 3 };

struct graph {
    enum graph_form form;
    node_list nodes; // in the order in which they were added
    node_list order; // once instantiated: each after those that it depends on
};

enum status graph_check(const struct graph *graph, enum graph_form form);
enum status graph_check_node(const struct node *node);

enum status graph_create(struct graph **graph);
enum status graph_clone(struct graph **clone, const struct graph *graph);
enum status graph_destroy(struct graph *graph, enum graph_form form);

enum status graph_add(struct node **node, struct graph *graph, struct node *const *dependencies,
                      size_t count, const struct work *work);
enum status graph_remove(struct node *node);
// Adds or removes the edges from[i] to to[i].
enum status graph_connect(struct graph *graph, struct node *const *from, struct node *const *to,
                          size_t count, bool connected);
bool graph_depends_on(const struct node *node, const struct node *dependency);
// Gives a node other work of the same kind.
enum status graph_replace(struct node *node, const struct work *work);
// The node of a clone or an executable graph that was made from `original`.
enum status graph_find_copy(struct node **copy, const struct node *original,
                            const struct graph *clone);

enum status graph_instantiate(struct graph **executable, const struct graph *graph);
// It stops at the first kernel that faults.
enum status graph_run(const struct graph *graph, uint32_t stream);

enum graph_mismatch { GRAPH_MATCHES, GRAPH_OTHER_SHAPE, GRAPH_OTHER_KIND };

// Gives an executable graph the work of one of the same shape. Otherwise it stays as it is, and
// `*where` is the node that differs, if one can be named.
enum status graph_update(struct graph *executable, const struct graph *graph,
                         enum graph_mismatch *mismatch, struct node **where);

#endif
