// Package trust decides who belongs to a cluster on a network.
//
// A cluster has an authority of its own, whose key every master holds. A node
// joins with a [Secret], which also pins that authority, and gets a certificate
// that names it and its role. From then on it keeps a [Credential] in its
// folder, and its [Identity] follows the leader: it renews the certificate,
// and learns of new masters, new authorities and nodes that are shut out.
//
// The leader's [Registry] keeps all that in the log. Both speak the control
// protocol: one JSON request and one reply on a TLS connection to any port.
//
// No length of downtime locks a node out. A master signs its own certificate
// when it must, and the registry knows a worker by its key even when its
// certificate has expired or its authority has been retired.
package trust
