// Package cluster puts Howdah's services together into masters and workers, and
// runs a whole cluster of them on one machine.
//
// [Start] runs one node's services on listeners that are already open, and
// [Serve] makes a process of that. [Up] starts such processes from the [Layout]
// saved in a cluster's home folder; [Down] and [Status] find them again.
//
// A node holds a lock on its folder for as long as it lives. The kernel names a
// lock's holder, so there are no pid files, and no stranger is ever signalled.
//
// Up opens every port before it starts any process, and hands the listeners
// down. So a port in use starts nothing, and workers can start beside the
// master: their first calls wait in its backlog. Until it is detached a process
// dies with the one that started it, however that ends.
package cluster
